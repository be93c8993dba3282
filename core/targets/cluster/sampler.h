#pragma once

#include "core/model/card_sample.h"

namespace pitwall {

/// A POSIX shell script that prints a line about the GPUs it can see, again and again. Its arguments are the seconds
/// between lines, a process whose end ends it, and the most lines to print. It needs nothing but nvidia-smi or AMD's
/// files.
std::string_view samplerScript();

/// As the script takes it.
std::int64_t samplerSeconds(Duration interval);

struct SamplerLine {
    /// The numbers that Slurm gives the job's cards on that node. Elsewhere there are none.
    std::vector<int> numbers;
    /// For each of the job's cards, in order, and with no device named. A card that could not be told from another
    /// job's has none.
    std::vector<std::optional<CardSample>> cards;
    /// What was said in place of readings.
    std::optional<std::string> complaint;
};

/// `count` is how many cards the job has, if the line does not say. Nothing for a line that is not the script's.
std::optional<SamplerLine> parseSamplerLine(std::string_view line, std::size_t count = 0);

} // namespace pitwall
