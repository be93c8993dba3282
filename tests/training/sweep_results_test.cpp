#include "core/base/csv.h"
#include "core/display/results.h"
#include "core/model/sweep.h"
#include "tests/support/checks.h"

#include <cmath>
#include <set>

using namespace pitwall;
using namespace pitwall::test;

class SweepResultsTest : public QObject {
    Q_OBJECT

    static std::vector<Bindings> runsOf(const JobSpec& spec) {
        std::vector<Bindings> runs;
        for (std::int64_t position = 0; position < runCount(spec); ++position)
            runs.push_back(SweepPoint(spec, position).bindings());
        return runs;
    }

private slots:
    void aSampleOfAGridRepeatsNoPoint() {
        JobSpec spec{
            .command = {"x"}, .parameters = {{"a", {"1", "2", "3"}}, {"b", {"x", "y", "z", "w", "v"}}}, .sample = 99};
        const auto all = runsOf(spec);
        QCOMPARE(std::set(all.begin(), all.end()).size(), 15U);
        spec.sample = 4;
        QVERIFY(runsOf(spec) == std::vector(all.begin(), all.begin() + 4));
        spec.seed = 1;
        QVERIFY(runsOf(spec) != std::vector(all.begin(), all.begin() + 4));

        spec.parameters.clear();
        for (const char* name : {"a", "b", "c", "d", "e"})
            spec.parameters.push_back({name, std::vector<std::string>(1000, "1")});
        QVERIFY(validate(spec) && runCount(spec) == 4);
    }

    void rangesAreDrawnEvenlyOnTheirScale() {
        JobSpec spec{
            .command = {"x"}, .parameters = {{"lr", {"log:1e-6..1e-2"}}, {"drop", {"uniform(0,0.5)"}}}, .sample = 1000};
        int lowRates = 0;
        int lowDrops = 0;
        for (const Bindings& run : runsOf(spec)) {
            const double rate = std::stod(run.at("lr"));
            QVERIFY(rate >= 1e-6 && rate <= 1e-2 && run.at("lr").size() <= 9);
            lowRates += rate < 1e-4 ? 1 : 0;
            lowDrops += std::stod(run.at("drop")) < 0.25 ? 1 : 0;
        }
        QVERIFY(std::abs(lowRates - 500) < 60 && std::abs(lowDrops - 500) < 60);
        // Stored sweeps keep only their seed, so these may never change.
        QCOMPARE(SweepPoint(spec, 3).label(), "x lr=0.001291 drop=0.1014");
        QVERIFY(runsOf(SweepPoint(spec, 3).alone()) == std::vector{SweepPoint(spec, 3).bindings()});

        spec.parameters = {{"lr", {"log:0..1"}}};
        VERIFY_CONTAINS(validate(spec).error().message, "must begin above zero");
        spec.sample = 0;
        QCOMPARE(runsOf(spec).at(0).at("lr"), "log:0..1");
    }

    void runsAreNamedByWhatDiffers() {
        const JobSpec grid{.command = {"python", "fit.py"}, .parameters = {{"lr", {"1", "2"}}, {"epochs", {"3"}}}};
        QCOMPARE(SweepPoint(grid, 1).label(), "fit.py lr=2");
        QCOMPARE(SweepPoint(grid, 1).name(), "fit.py 2");
        const JobSpec list{.lines = {"python fit.py --lr 1 --seed 1", "python fit.py --lr 2 --seed 1 --amp"}};
        QCOMPARE(SweepPoint(list, 1).label(), "fit.py --lr 2 --amp");
    }

    void anySelectionHasColumnsAndAnOrder() {
        const auto run = [](int id, const char* rate, double loss, JobState state) {
            return Job{.id = JobId{id},
                       .name = "=cmd()",
                       .command = {"fit", "--lr", rate, "--seed=1"},
                       .state = state,
                       .training = {.metrics = {{"val_loss", {loss}}, {"@x", {-1}}}}};
        };
        Results results = Results::of({run(1, "10", NAN, JobState::Succeeded), run(2, "9", 0.5, JobState::Succeeded),
                                       run(3, "-x", 0.1, JobState::Failed)});
        QVERIFY(results.best() == JobId{2});
        results.sortBy("val_loss", true);
        QCOMPARE(results.csv(), "id,name,state,lr,val_loss,\"'@x\"\n2,\"'=cmd()\",succeeded,9,0.5,-1\n3,\"'=cmd()\","
                                "failed,\"'-x\",0.1,-1\n1,\"'=cmd()\",succeeded,10,nan,-1\n");
        results.sortBy("lr", false);
        QCOMPARE(results.runs.at(1).title(), "lr=10");
        QCOMPARE(csvRow({"a,\"b\"", "\t=1", "x\n=2", "-3e-4", "+1+1"}),
                 "\"a,\"\"b\"\"\",\"' =1\",x =2,-3e-4,\"'+1+1\"\n");
    }
};

PITWALL_SUITE(SweepResultsTest, unit)
#include "sweep_results_test.moc"
