#pragma once

// Every option of a job, stated once. The flags, the keys of a job file, the rows of the form and the refusals of each
// target are all made from this table.

#include "core/base/field_text.h"

#include <set>
#include <span>
#include <variant>
#include <vector>

namespace pitwall {

struct JobSpec;
struct TargetChoices;

/// What a user gave for a field: its text, whether it is on, or its items.
using FieldValue = std::variant<std::string, bool, std::vector<std::string>>;

struct JobField {
    enum class Shape {
        Line,
        /// A line for which the form offers values.
        Choice,
        Switch,
        /// The text of a file. A flag or a job file may give its path instead; see `withFilesRead`.
        Document,
        List,
        /// A list of short words, which the form takes on one line.
        Words,
        /// A list of NAME=VALUE, which is an object in a job file.
        Variables,
        /// Text as typed at a prompt, or a list of arguments.
        Command,
        /// Like `Variables`, with one value for each name or with many. Both go to a `JobEdit`'s parameters.
        Parameters,
        Axes,
        /// An object in a job file. Its members are the fields named KEY.MEMBER.
        Map
    };

    struct Flag {
        const char* group = nullptr;
        const char* name = nullptr;
        const char* valueName = "";
        const char* help = "";
    };

    /// `Top` is above the tabs. `Target` shows only the fields that the chosen target takes.
    enum class Tab { None, Top, Resources, Sweep, Metrics, Scheduling, Stopping, Variables, Target };
    /// A tab has its whole rows first, and then two columns.
    enum class Side { Whole, Left, Right };

    struct Row {
        Tab tab = Tab::None;
        Side side = Side::Whole;
        /// From the top of its side.
        int line = 0;
        const char* title = "";
        /// The placeholder, or the text of a check box.
        const char* hint = "";
        std::vector<std::string> TargetChoices::*choices = nullptr;
    };

    struct Access {
        /// Throws ErrorException. Null for the command and the resources, whose fields `applyEdit` reads together.
        void (*read)(JobSpec& spec, const FieldValue& value, std::string_view key) = nullptr;
        /// Nothing where the spec has the default.
        std::optional<FieldValue> (*write)(const JobSpec& spec) = nullptr;
    };

    /// For a field that not every kind of target takes.
    struct Need {
        /// It ends the sentence "... cannot honour".
        const char* what = nullptr;
        /// Null if any value but the default has this need.
        bool (*arises)(const JobSpec& spec) = nullptr;
    };

    /// Its name in a job file, in an error and in the form.
    const char* key;
    Shape shape = Shape::Line;
    Flag flag;
    Row row;
    Access access;
    Need need;

    bool isLine() const { return shape == Shape::Line || shape == Shape::Choice || shape == Shape::Document; }
};

/// In the order of `--help`.
std::span<const JobField> jobFields();
/// Null if there is none.
const JobField* findJobField(std::string_view key);

/// Those of the fields with a `Need` that one kind of target takes.
using JobFieldKeys = std::set<std::string_view>;

/// The first field that the spec needs and that is not among `taken`, or null.
const JobField* firstFieldBeyond(const JobFieldKeys& taken, const JobSpec& spec);

} // namespace pitwall
