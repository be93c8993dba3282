#pragma once

#include "core/base/clock.h"
#include "core/base/quantity.h"

#include <functional>
#include <memory>

namespace pitwall {

/// A line's place in the order of service: by descending priority, then by turn.
using Rank = std::pair<int, std::uint64_t>;

/// The amounts that the next job of a line asks for, or the least of each over several lines.
struct Amounts {
    Bytes gpuMemory = 0;
    std::int64_t milliCpus = 0;
    Bytes memory = 0;
    double workload = 0;
    /// It is not planned to end any sooner.
    Duration time = Duration::max();

    bool operator==(const Amounts&) const = default;
};

/// Lines by rank, in a treap whose every node knows the least amounts below it. So a search passes over thousands of
/// lines at once when even the most modest mixture of them would have to wait.
class LineIndex {
public:
    /// What it refuses, it must refuse in any greater amounts too.
    using Test = std::function<bool(const Amounts&)>;

    bool empty() const { return !m_root; }
    void insert(Rank rank, const Amounts& amounts);
    void erase(Rank rank);
    std::optional<Rank> firstAfter(Rank rank, const Test& passes) const;

private:
    struct Node;
    using Tree = std::unique_ptr<Node>;
    struct Node {
        Rank rank;
        Amounts own;
        Amounts least;
        Tree before;
        Tree after;
    };

    static Tree summarised(Tree tree);
    /// Into the ranks below `rank`, and the rest.
    static std::pair<Tree, Tree> split(Tree tree, Rank rank);
    static Tree join(Tree before, Tree after);
    static std::optional<Rank> search(const Node* node, Rank rank, const Test& passes, const Amounts* passed);

    Tree m_root;
};

} // namespace pitwall
