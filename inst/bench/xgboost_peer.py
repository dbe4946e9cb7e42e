#!/usr/bin/env python3
"""Time XGBoost through its C API, where its R package cannot be installed.

Usage: xgboost_peer.py DIR ROUNDS 'JSON parameters' [--explain]
DIR holds a workload as lib/cached.R writes it. XGBoost gets it in host memory, by column, as from R. If it has a
table called "held", that is scored every round.
XGBOOST_LIBRARY is the path of libxgboost.so. Prints one JSON line of seconds and the training loss.
"""
import ctypes as c
import glob
import json
import os
import site
import sys
import time
from collections.abc import Callable
from typing import Any, Optional, TypeVar

import numpy as np

T = TypeVar("T")

# XGBoost's CUDA build links NCCL, which pip puts where the loader does not look.
for nccl in glob.glob(site.getsitepackages()[0] + "/nvidia/nccl/lib/libnccl.so.2"):
    c.CDLL(nccl, c.RTLD_GLOBAL)
lib = c.CDLL(os.environ["XGBOOST_LIBRARY"])
lib.XGBGetLastError.restype = c.c_char_p


def call(name: str, *arguments: object) -> None:
    if getattr(lib, name)(*arguments) != 0:
        raise RuntimeError(lib.XGBGetLastError().decode())


def describe(array: np.ndarray) -> bytes:
    return json.dumps(array.__array_interface__).encode()


def settings(**more: object) -> bytes:
    threads = json.loads(sys.argv[3]).get("nthread", 0)
    return json.dumps({"missing": float("nan"), "nthread": threads} | more).encode()


class Table:
    def __init__(self, name: str) -> None:
        with open(f"{name}.json") as file:
            outline = json.load(file)
        self.rows, self.types, self.is_sparse = outline["rows"], outline["types"], outline["sparse"]
        self.values, self.labels = np.fromfile(f"{name}.x"), np.fromfile(f"{name}.y")
        self.queries = np.fromfile(f"{name}.q").astype(np.uint32) if os.path.exists(f"{name}.q") else None
        if self.is_sparse:
            self.starts, self.indices = (np.fromfile(f"{name}.{part}", np.int32) for part in "pi")
        else:
            self.values = self.values.reshape((self.rows, -1), order="F")

    def mark_factors(self, matrix: c.c_void_p) -> None:
        if "c" in self.types:
            types = (c.c_char_p * len(self.types))(*map(str.encode, self.types))
            call("XGDMatrixSetStrFeatureInfo", matrix, b"feature_type", types, c.c_uint64(len(types)))

    def label(self, matrix: c.c_void_p) -> None:
        call("XGDMatrixSetInfoFromInterface", matrix, b"label", describe(self.labels))
        if self.queries is not None:
            call("XGDMatrixSetInfoFromInterface", matrix, b"qid", describe(self.queries))

    def plain_matrix(self) -> c.c_void_p:
        matrix = c.c_void_p()
        if self.is_sparse:
            arrays = map(describe, (self.starts, self.indices, self.values))
            call("XGDMatrixCreateFromCSC", *arrays, c.c_uint64(self.rows), settings(), c.byref(matrix))
        else:
            call("XGDMatrixCreateFromDense", describe(self.values), settings(), c.byref(matrix))
        self.mark_factors(matrix)
        return matrix


def quantise(x: Table, max_bin: int, ref: Optional[c.c_void_p] = None) -> c.c_void_p:
    if x.is_sparse:  # a proxy takes no sparse columns, so these are quantised in the first round
        matrix = x.plain_matrix()
        x.label(matrix)
        return matrix
    proxy, matrix, pending = c.c_void_p(), c.c_void_p(), [True]
    call("XGProxyDMatrixCreate", c.byref(proxy))

    @c.CFUNCTYPE(None, c.c_void_p)
    def reset(_: int) -> None:
        pending[0] = True

    @c.CFUNCTYPE(c.c_int, c.c_void_p)
    def advance(_: int) -> int:
        if not pending[0]:
            return 0
        pending[0] = False
        call("XGProxyDMatrixSetDataDense", proxy, describe(x.values))
        x.mark_factors(proxy)
        x.label(proxy)
        return 1

    config = settings(max_bin=max_bin)
    call("XGQuantileDMatrixCreateFromCallback", None, proxy, ref, reset, advance, config, c.byref(matrix))
    return matrix


def score(booster: c.c_void_p, matrix: c.c_void_p) -> float:
    metric, name = c.c_char_p(), c.c_char_p(b"set")
    call("XGBoosterEvalOneIter", booster, 0, c.byref(matrix), c.byref(name), c.c_uint64(1), c.byref(metric))
    return float(metric.value.decode().split(":")[-1])


def train(matrices: list[c.c_void_p], parameters: dict[str, Any], rounds: int) -> c.c_void_p:
    booster = c.c_void_p()
    call("XGBoosterCreate", (c.c_void_p * len(matrices))(*matrices), c.c_uint64(len(matrices)), c.byref(booster))
    for name, value in parameters.items():
        call("XGBoosterSetParam", booster, name.encode(), str(value).encode())
    for i in range(rounds):
        call("XGBoosterUpdateOneIter", booster, i, matrices[0])
        for held in matrices[1:]:
            score(booster, held)
    return booster


def predict(booster: c.c_void_p, x: Table, contributions: bool) -> None:
    config = settings(type=2 if contributions else 0, training=False, iteration_begin=0, iteration_end=0,
                      strict_shape=False)
    shape, rank, result = c.c_void_p(), c.c_uint64(), c.c_void_p()
    call("XGBoosterPredictFromDMatrix", booster, x.plain_matrix(), config, *map(c.byref, (shape, rank, result)))


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), round(time.perf_counter() - start, 4)


def main(folder: str, rounds: int, parameters: dict[str, Any], explain: bool) -> None:
    x, few = Table(f"{folder}/all"), Table(f"{folder}/few")
    held = [Table(f"{folder}/held")] if os.path.exists(f"{folder}/held.json") else []
    max_bin = parameters.get("max_bin", 256)
    starter = train([quantise(few, max_bin)], parameters, 2)  # start the device
    for contributions in (False, True):
        predict(starter, few, contributions)

    def quantise_all() -> list[c.c_void_p]:
        matrix = quantise(x, max_bin)
        return [matrix] + [quantise(table, max_bin, matrix) for table in held]

    report: dict[str, float] = {}
    matrices, report["quantise"] = timed(quantise_all)
    booster, report["boost"] = timed(lambda: train(matrices, parameters, rounds))
    _, report["predict"] = timed(lambda: predict(booster, x, False))
    if explain:
        _, report["shap"] = timed(lambda: predict(booster, few, True))
    print(json.dumps(report | {"loss": score(booster, matrices[0])}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]), "--explain" in sys.argv[4:])
