// Threads stand in for MPI's ranks.

#include <condition_variable>
#include <future>
#include <mutex>

#include "support.h"

namespace histboost {
namespace {

// What the ranks share: the parts that each has sent, and a barrier.
class Mailbox {
 public:
  struct Letter {
    std::string task;
    std::vector<Bytes> parts;
  };

  explicit Mailbox(size_t ranks) : letters(ranks) {}

  // Throws, rather than wait for ever, if a rank has left without coming.
  void wait_for_all() {
    std::unique_lock lock(mutex_);
    const size_t all = (arrivals_++ / letters.size() + 1) * letters.size();
    changed_.notify_all();
    changed_.wait(lock, [&] { return arrivals_ >= all || has_one_left_; });
    if (arrivals_ < all) fail("A rank has left.");
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    has_one_left_ = true;
    changed_.notify_all();
  }

  std::vector<Letter> letters;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t arrivals_ = 0;
  bool has_one_left_ = false;
};

class ThreadChannel final : public Channel {
 public:
  ThreadChannel(Mailbox& mailbox, size_t rank) : mailbox_(mailbox), rank_(rank) {}
  ~ThreadChannel() override { mailbox_.leave(); }

  size_t rank() const override { return rank_; }
  size_t size() const override { return mailbox_.letters.size(); }

  std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts) override {
    mailbox_.letters[rank_] = {task, parts};
    mailbox_.wait_for_all();
    std::vector<std::vector<uint8_t>> copies;
    for (const Mailbox::Letter& letter : mailbox_.letters) {
      EXPECT_EQ(letter.task, task);
      copies.push_back(to_vector(letter.parts.at(rank_)));
    }
    mailbox_.wait_for_all();
    received_ = std::move(copies);
    std::vector<Bytes> received(received_.begin(), received_.end());
    received[rank_] = parts[rank_];
    return received;
  }

 private:
  Mailbox& mailbox_;
  size_t rank_;
  std::vector<std::vector<uint8_t>> received_;
};

// Calls work(communicator) on a thread for each rank. A fault fails the test.
void on_ranks(size_t count, const std::function<void(Communicator)>& work) {
  Mailbox mailbox(count);
  std::vector<std::future<void>> ranks;
  for (size_t rank = 0; rank < count; ++rank) {
    ranks.push_back(std::async(std::launch::async, [&, rank] {
      ThreadChannel channel(mailbox, rank);
      work(Communicator(&channel));
    }));
  }
  for (std::future<void>& rank : ranks) EXPECT_NO_THROW(rank.get());
}

TEST(Communicator, CombinesInTheOrderOfTheRanks) {
  on_ranks(3, [](Communicator ranks) {
    const size_t rank = ranks.rank();
    const std::vector<size_t> own(rank, rank);
    EXPECT_THAT(ranks.concatenate<size_t>("joining", own), testing::ElementsAre(1, 2, 2));
    EXPECT_EQ(ranks.allreduce("reducing", rank + 1, [](size_t a, size_t b) { return 10 * a + b; }), 123U);
    EXPECT_EQ(ranks.count_before("counting", 5), 5 * rank);
    EXPECT_TRUE(ranks.any("asking", rank == 1));
  });
}

class RanksByRows : public testing::TestWithParam<Case> {};

TEST_P(RanksByRows, TrainTheModelOfOneProcessThoughOneHasNoRows) {
  const auto train_on = [&](Communicator ranks, size_t first, size_t end) {
    Rows rows = mixed_rows(first, end, FeatureKind::code);
    Rows others = mixed_rows(1000 + first / 2, 1000 + end / 2, FeatureKind::code);
    const Model untrained{GetParam().params, rows.source.schema()};
    Group group({1, best_simd(), {}, ranks}, {untrained, {rows.dataset(), others.dataset()}, {0, 1}});
    const Numbers scores = group.update(3, Scoring::each);
    return std::tuple(group.model().start, fields_of(group.model().forest), scores);
  };
  const auto expected = train_on(Communicator(), 0, 900);
  using Starts = std::vector<size_t>;
  for (const Starts& starts : {Starts{0, 0, 250, 900}, Starts{0, 700, 700, 900}, Starts{0, 2, 900, 900}}) {
    on_ranks(3, [&](Communicator ranks) {
      EXPECT_EQ(train_on(ranks, starts[ranks.rank()], starts[ranks.rank() + 1]), expected);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(
    , RanksByRows,
    testing::Values(Case{"defaults", {}}, Case{"sampling", {{"subsample", 0.6}, {"colsample_bynode", 0.7}}},
                    Case{"sampling_by_gradient", {{"subsample", 0.6}, {"sampling_method", "gradient_based"}}},
                    Case{"loss_guided", {{"grow_policy", "lossguide"}, {"max_leaves", 9}}},
                    Case{"medians", {{"objective", "reg:absoluteerror"}}},
                    Case{"vectors",
                         {{"objective", "multi:softprob"}, {"num_class", 3}, {"multi_strategy", "multi_output_tree"}}},
                    Case{"auc", {{"objective", "multi:softprob"}, {"num_class", 3}, {"eval_metric", "auc"}}},
                    Case{"dart", {{"booster", "dart"}, {"one_drop", true}}},
                    Case{"approx", {{"tree_method", "approx"}, {"objective", "count:poisson"}, {"max_bin", 16}}}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace histboost
