#!/usr/bin/env python3
"""Time XGBoost through its C API, where its R package cannot be installed.

Usage: xgboost_peer.py DIR ROUNDS 'JSON parameters' [SHAP_ROWS]
DIR holds x.bin and y.bin (doubles, by column, as R's writeBin() writes them). XGBoost gets the
same host memory that its R package would hand it. XGBOOST_LIBRARY is the path of libxgboost.so.
Prints one JSON line of seconds and the last metric.
"""
import ctypes as c
import glob
import json
import os
import site
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar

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


def quantise(x: np.ndarray, y: np.ndarray, max_bin: int) -> c.c_void_p:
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
        call("XGProxyDMatrixSetDataDense", proxy, describe(x))
        call("XGDMatrixSetInfoFromInterface", proxy, b"label", describe(y))
        return 1

    config = json.dumps({"missing": float("nan"), "nthread": 0, "max_bin": max_bin}).encode()
    call("XGQuantileDMatrixCreateFromCallback", None, proxy, None, reset, advance, config, c.byref(matrix))
    return matrix


def train(matrix: c.c_void_p, parameters: dict[str, Any], rounds: int) -> c.c_void_p:
    booster = c.c_void_p()
    call("XGBoosterCreate", c.byref(matrix), c.c_uint64(1), c.byref(booster))
    for name, value in parameters.items():
        call("XGBoosterSetParam", booster, name.encode(), str(value).encode())
    for i in range(rounds):
        call("XGBoosterUpdateOneIter", booster, i, matrix)
    return booster


def predict(booster: c.c_void_p, x: np.ndarray, contributions: bool) -> None:
    config = {"type": 2 if contributions else 0, "training": False, "iteration_begin": 0, "iteration_end": 0,
              "strict_shape": False, "missing": float("nan"), "nthread": 0}
    text, matrix = json.dumps(config).encode(), c.c_void_p()
    shape, rank, result = c.c_void_p(), c.c_uint64(), c.c_void_p()
    call("XGDMatrixCreateFromDense", describe(x), text, c.byref(matrix))
    call("XGBoosterPredictFromDMatrix", booster, matrix, text, c.byref(shape), c.byref(rank), c.byref(result))


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), round(time.perf_counter() - start, 4)


def main(folder: str, rounds: int, parameters: dict[str, Any], shap_rows: int) -> None:
    y = np.fromfile(f"{folder}/y.bin")
    x = np.fromfile(f"{folder}/x.bin").reshape((len(y), -1), order="F")
    max_bin = parameters.get("max_bin", 256)
    head = np.asfortranarray(x[:1000])
    starter = train(quantise(head, y[:1000], max_bin), parameters, 2)  # start the device
    for contributions in (False, True):
        predict(starter, head, contributions)

    report: dict[str, float] = {}
    matrix, report["quantise"] = timed(lambda: quantise(x, y, max_bin))
    booster, report["boost"] = timed(lambda: train(matrix, parameters, rounds))
    _, report["predict"] = timed(lambda: predict(booster, x, False))
    if shap_rows:
        rows = np.asfortranarray(x[:shap_rows])
        _, report["shap"] = timed(lambda: predict(booster, rows, True))
    metric, name = c.c_char_p(), c.c_char_p(b"train")
    call("XGBoosterEvalOneIter", booster, rounds, c.byref(matrix), c.byref(name), c.c_uint64(1), c.byref(metric))
    print(json.dumps(report | {"metric": metric.value.decode().split()[-1]}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]), int(sys.argv[4]) if len(sys.argv) > 4 else 0)
