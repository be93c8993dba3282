#include "core/input/job_edit.h"
#include "core/workload/cost_expression.h"
#include "core/workload/throughput.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

/// The numbered W cases are those of vast-cli's workload calculator and admission.
class WorkloadTest : public QObject {
    Q_OBJECT

    static Workload costOf(const std::optional<std::string>& expression) {
        return CostExpression(expression)
            .evaluate(
                {{"a", "[1,2,3]"}, {"b", "[4,5]"}, {"model", "big"}, {"lr", "1e-3"}, {"config", R"({"depth": 12})"}});
    }

private slots:
    void aJobKeepsItsTemplatesExpression() {
        QCOMPARE(applyEdit(JobSpec{.command = {"x"}, .workload = "len(a)"}, JobEdit{{{"name", "n"}}})->workload,
                 "len(a)");
    }

    void computesFromDecodedParameters() {
        const std::map<std::string, double> table{{"len(a) * len(b)", 6},
                                                  {"0", 0},
                                                  {"sum(b) + a[1]", 10},
                                                  {"config.depth ^ 2", 144},
                                                  {"model == 'big' and 8 or 1", 8},
                                                  {"max(1 / lr, 5)", 1000}};
        for (const auto& [expression, cost] : table) {
            QCOMPARE(costOf(expression).cost, cost);
            QVERIFY(!costOf(expression).fault);
        }
    }

    void noExpressionIsNoFault() {
        QCOMPARE(costOf({}).cost, 100);
        QVERIFY(!costOf({}).fault);
    }

    void aFaultGivesTheDefaultWithAReason() {
        for (const char* expression :
             {"len(missing)", "1 +", "-1", "0/0", "1/0", "model", "(function() while true do end end)()",
              "(function() local s = 'x' while true do s = s .. s end end)()",
              "(function() local function f() return 1 + f() end return f() end)()"}) {
            QCOMPARE(costOf(expression).cost, 100);
            QVERIFY2(costOf(expression).fault, expression);
        }
    }

    void reachesNoFileOrProcess() {
        for (const std::string name :
             {"os", "io", "require", "load", "dofile", "debug", "package", "pcall", "_G", "string", "random"})
            QCOMPARE(costOf(name + " == nil and 1 or 2").cost, 1);
    }

    void aWorkloadIsCheckedAtSubmission() {
        QVERIFY(!excessiveWait(0, 0.001, 0s));
        QVERIFY(!excessiveWait(300, 10, 30s));
        QCOMPARE(excessiveWait(301, 10, 30s), 30'100ms);
        QVERIFY(!excessiveWait(3, std::nullopt, 30s));
    }
};

PITWALL_SUITE(WorkloadTest, unit)
#include "workload_test.moc"
