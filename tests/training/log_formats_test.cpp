#include "core/base/text.h"
#include "core/training/training_log.h"
#include "tests/support/checks.h"

#include <fmt/format.h>

using namespace pitwall;
using namespace pitwall::test;

class LogFormatsTest : public QObject {
    Q_OBJECT

    /// "STEP/TOTAL name=step:value,step:value ...", with "?" for an unknown total and "-" for no progress.
    static QString read(const QByteArray& text, std::size_t pieceSize,
                        const std::vector<MetricPattern>& patterns = {}) {
        std::map<std::string, std::map<std::int64_t, double>> series;
        TrainingLog log(patterns, [&](std::string_view name, std::int64_t step, double value) {
            auto& points = series[std::string(name)];
            points.erase(points.lower_bound(step), points.end());
            points[step] = value;
        });
        for (qsizetype at = 0; at < text.size(); at += static_cast<qsizetype>(pieceSize))
            log.feed(text.mid(at, static_cast<qsizetype>(pieceSize)).toStdString());
        log.finish();
        const auto progress = log.progress();
        std::string found =
            progress ? fmt::format("{}/{}", progress->step, progress->total ? std::to_string(*progress->total) : "?")
                     : "-";
        for (const auto& [name, points] : series) {
            std::vector<std::string> parts;
            for (const auto& [step, value] : points)
                parts.push_back(fmt::format("{}:{}", step, value));
            found += fmt::format(" {}={}", name, join(parts, ","));
        }
        return textOf(found);
    }

    static QByteArray bar(const QByteArray& label, int count, int total, const QByteArray& postfix = {}) {
        return '\r' + label + (label.isEmpty() ? "" : ": ") + QByteArray::number(100 * count / total) + "%|██▍  | " +
               QByteArray::number(count) + '/' + QByteArray::number(total) + " [00:50<02:38,  2.40it/s" +
               (postfix.isEmpty() ? "" : ", " + postfix) + ']';
    }
    static QByteArray nested(const QByteArray& frame) { return '\n' + frame + "\x1b[A"; }
    static void row(const char* name, const QByteArray& log, const char* expected) {
        QTest::newRow(name) << log << expected;
    }

    static void addBars() {
        row("tqdm",
            bar("train", 0, 9) + bar("train", 1, 9, "acc=nan, loss=1.1e+4") + bar("train", 2, 9, "acc=0.5, loss=3") +
                "\nfinal val_loss=0.03\n",
            "2/9 acc=1:nan,2:0.5 loss=1:11000,2:3 val_loss=2:0.03");
        row("no total", "\r37it [00:44,  1.20s/it, loss=0.4]", "37/? loss=37:0.4");
        row("metrics in the label", bar("Epoch 2/3 loss 0.25", 4, 10), "14/30 loss=14:0.25");
        row("a bar for each epoch",
            bar("Epoch 1", 10, 10, "loss=2") + bar("Validating", 3, 3, "loss=9") + bar("Epoch 2", 5, 10, "loss=1"),
            "15/? loss=10:2,15:1");
        row("unnumbered epochs",
            bar("", 0, 10) + bar("", 10, 10, "loss=2") + '\n' + bar("", 0, 10) + bar("", 5, 10, "loss=1"),
            "15/? loss=10:2,15:1");
        row("announced epochs", "Epoch 2/4\n" + bar("", 5, 10, "loss=1") + '\n' + bar("", 1, 3, "loss=7"),
            "15/40 loss=15:1");
        row("one bar through the epochs",
            bar("Epoch 1", 5, 20, "loss=2") + bar("Epoch 2", 5, 20, "loss=2") + bar("Epoch 2", 6, 20, "loss=1"),
            "6/20 loss=5:2,6:1");
        row("nested",
            bar("Epochs", 0, 3) + nested(bar("", 0, 10)) + nested(bar("", 10, 10, "loss=2")) + bar("Epochs", 1, 3) +
                nested(bar("", 4, 10, "loss=1")),
            "14/30 loss=10:2,14:1");
        row("Trainer",
            bar("Map", 5, 5) + '\n' + bar("", 10, 60) + "\r   \r{'loss': '3.7', 'epoch': '0.33'}\n" + bar("", 10, 60) +
                bar("", 20, 60) + nested(bar("", 8, 8)) + "\r  \r{'eval_loss': nan, 'epoch': 1.0}\n",
            "20/60 epoch=10:0.33,20:1 eval_loss=20:nan loss=10:3.7");
        row("Trainer with no bar",
            "{'loss': 3.5, 'epoch': 0.5}\n{'loss': 2.5, 'epoch': 1.0}\n{'eval_loss': 3.0, 'epoch': 1.0}\n",
            "- epoch=1:0.5,2:1 eval_loss=2:3 loss=1:3.5,2:2.5");
        row("Lightning resumed",
            bar("Epoch 2", 1, 20, "v_num=3, loss=2, val_loss=5") +
                bar("Epoch 2", 20, 20, "v_num=3, loss=1, val_loss=5") +
                bar("Epoch 2", 0, 20, "v_num=3, loss=1, val_loss=5") +
                "`Trainer.fit` stopped: `max_epochs=3` reached.\n",
            "60/60 loss=41:2,60:1 val_loss=41:5");
        row("rich",
            "\r\x1b[2KEpoch 1/2  \x1b[35m━━╸\x1b[0m━ 3/20 0:00:00 • 0:00:02 9.37it/s v_num: 1.000\n" +
                QByteArray(40, ' ') + "\x1b[3mtrain_loss: 3.376 \x1b[0m",
            "23/60 train_loss=23:3.376");
        row("Keras",
            "Epoch 2/10\n\b\b\r\x1b[1m120/500\x1b[0m \x1b[32m━━━━\x1b[0m \x1b[1m15s\x1b[0m 40ms/step - loss: "
            "0.521\b\b\r500/500 ━━ 20s 40ms/step - loss: 0.48 - val_loss: 0.53\n"
            "313/313 ━━━ 1s 2ms/step - loss: 0.9\n",
            "1000/5000 loss=620:0.521,1000:0.48 val_loss=1000:0.53");
        row("Keras 2", "Epoch 1/2\n120/500 [======>......] - ETA: 15s - loss: 0.521\n", "120/1000 loss=120:0.521");
        row("Keras, quiet",
            "Epoch 1/2\n500/500 - 20s - 40ms/step - loss: 0.48\nEpoch 2/2\n500/500 - 20s - loss: 0.4 - 20s/epoch - "
            "40ms/step\n",
            "1000/1000 loss=500:0.48,1000:0.4");
        row("Ultralytics",
            "      Epoch    GPU_mem   box_loss  Instances\n\r      7/100      5.12G      1.204         43: 62% ━━━━─── "
            "210/340 6.5it/s 32.3s<20.0s\n"
            "     Class     Images  Instances      Box(P     mAP50): 100% ━━━━━━ 16/16 5.9it/s 2.7s\n       all        "
            "500       3120      0.702      0.655\n",
            "2250/34000 GPU_mem=2250:5.12 P=2250:0.702 box_loss=2250:1.204 mAP50=2250:0.655");
    }

    static void addAwkwardBars() {
        const QByteArray wipe = "\r     \r";
        row("Trainer evaluates first and last",
            bar("", 0, 8) + bar("", 8, 8) + "\n{'eval_loss': 5.0, 'epoch': 0}\n" + bar("", 0, 60) + bar("", 60, 60) +
                wipe + "{'loss': 2.0}\n" + bar("", 60, 60) + '\n' + bar("", 8, 8) +
                "\n{'eval_loss': 3.0, 'epoch': 3.0}\n",
            "60/60 epoch=0:0,60:3 eval_loss=0:5,60:3 loss=60:2");
        row("Trainer outruns its bar",
            bar("", 0, 60) + wipe + "{'loss': 3.0}\n" + bar("", 35, 60) + wipe + "{'loss': 2.0}\n" + bar("", 40, 60),
            "40/60 loss=35:3,40:2");
        row("Trainer 5 with no bar",
            "{'loss': '3', 'epoch': '0.5'}\n{'loss': '2', 'epoch': '1'}\n{'loss': '1', 'epoch': '1.5'}\n",
            "- epoch=1:0.5,2:1,3:1.5 loss=1:3,2:2,3:1");
        row("a short last epoch",
            bar("Epoch 0", 20, 20, "v_num=0, loss=3") + bar("Epoch 1", 0, 20) +
                bar("Epoch 1", 20, 20, "v_num=0, loss=2") + bar("Epoch 1", 0, 5) +
                bar("Epoch 2", 5, 5, "v_num=0, loss=1") + "`Trainer.fit` stopped: `max_steps=45` reached.\n",
            "45/? loss=20:3,40:2,45:1");
        row("rich wraps after a name",
            "Epoch 0/1 ━━╸━ 3/20 0:00:00 9.37it/s v_num: 1.000 loss:\n        3.5 acc:\n         0.25\n",
            "3/40 acc=3:0.25 loss=3:3.5");
        const QByteArray epoch = bar("", 0, 20) + bar("", 20, 20) + '\n' + bar("", 0, 5) + bar("", 5, 5) + '\n';
        row("unlabelled training and validation", epoch + "Epoch 1/3 loss: 0.5\n" + epoch + "Epoch 2/3 loss: 0.4\n",
            "40/60 loss=20:0.5,40:0.4");
        row("unlabelled, under headings", "Epoch 1/3\n" + epoch + "loss: 0.5\nEpoch 2/3\n" + epoch + "loss: 0.4\n",
            "40/60 loss=20:0.5,40:0.4");
        const QByteArray wiped =
            bar("", 0, 20) + bar("", 9, 20) + bar("", 18, 20) + "\r  \r" + bar("", 0, 5) + bar("", 3, 5) + "\r  \r";
        row("unlabelled and not left", wiped + "Epoch 1/3 loss: 0.5\n" + wiped + "Epoch 2/3 loss: 0.4\n",
            "38/60 loss=18:0.5,38:0.4");
        const QByteArray pass = bar("", 0, 20) + bar("", 20, 20) + '\n';
        const QByteArray twoEpochs = pass + "Epoch 1/2 loss: 2.5\n" + pass + "Epoch 2/2 loss: 1.5\n";
        row("unlabelled folds", twoEpochs + twoEpochs, "80/? loss=20:2.5,40:1.5,60:2.5,80:1.5");
        row("Trainer's summary", bar("", 60, 60) + "\n{'loss': 2.5, 'epoch': 3.0}\n  epoch          =        3.0\n",
            "60/60 epoch=60:3 loss=60:2.5");
        row("unlabelled preparation", bar("", 500, 500) + "\nEpoch 1/3 loss: 0.5\nEpoch 2/3 loss: 0.4\n",
            "2/3 loss=1:0.5,2:0.4");
        const QByteArray fold = bar("Epoch 1/2", 0, 10) + bar("Epoch 1/2", 10, 10, "loss=2") + bar("Epoch 2/2", 0, 10) +
                                bar("Epoch 2/2", 10, 10, "loss=1");
        row("folds with bars", fold + fold, "40/40 loss=10:2,20:1,30:2,40:1");
    }

    static void addTables() {
        row("Stable-Baselines3",
            "----\n| rollout/   |      |\n|    ep_rew_mean | 22.4 |\n| time/ |  |\n|    total_timesteps | 2048 |\n| "
            "train/ |  |\n|    loss | 8.1 |\n----\n",
            "2048/? rollout/ep_rew_mean=2048:22.4 train/loss=2048:8.1");
        row("Lightning's test",
            "step 9 loss 0.5\n┏━━┳━━┓\n┃  Test metric  ┃ DataLoader 0 ┃\n┡━━╇━━┩\n│  test_loss  │  0.25  │\n└──┴──┘\n",
            "9/? loss=9:0.5 test_loss=9:0.25");
        row("fastai",
            "epoch     train_loss  accuracy  time\n0         0.5    0.8    00:01\n1         0.4    0.9    00:01\n",
            "2/? accuracy=0:0.8,1:0.9 train_loss=0:0.5,1:0.4");
        row("a table of settings", "+--+\n| dice_loss | 0.5 |\n| lr | 0.1 |\n+--+\n", "-");
    }

    static void addHandWritten() {
        row("ImageNet",
            "Epoch: [0][ 1/20]\tLoss 7.0e+00 (7.0e+00)\tAcc@1   0.50 (  0.50)\nTest: [5/5]\tTime  0.100 ( 0.100)\tLoss "
            "6.0e+00 (6.5e+00)\tAcc@1   2.00 (  3.00)\tAcc@5   9.00 (  9.00)\n *   Acc@1 3.125\n",
            "1/? Acc@1=1:0.5 Acc@5=1:9 Loss=1:7 Test Acc@1=1:3.125 Test Loss=1:6.5");
        row("qualifiers", "[Epoch 0/2] [Batch 5/9] [D loss: 0.6] [G loss: 0.7]\nVal. Loss: 0.3\n",
            "5/18 D loss=5:0.6 G loss=5:0.7 Val. Loss=5:0.3");
        row("a qualifier for several", "Epoch 1/2\ntrain Loss: 0.5 Acc: 0.8\nval Loss: 0.6 Acc: 0.7\n",
            "1/2 Acc=1:0.8 train Loss=1:0.5 val Acc=1:0.7 val Loss=1:0.6");
        row("qualifiers and equals signs", "step=1 phase=train acc=0.9 train loss=0.5 val loss=0.6\n",
            "1/? acc=1:0.9 train loss=1:0.5 val loss=1:0.6");
        row("so many right", "Test set: Average loss: 0.05, Accuracy: 9800/10000 (98%)\n",
            "- Accuracy=1:0.98 Average loss=1:0.05");
        row("DCGAN", "[0/3][5/20]\tLoss_D: 0.5\n[0/3][15/20]\tLoss_D: 0.3\n[1/3][5/20]\tLoss_D: 0.4\n",
            "25/60 Loss_D=5:0.5,15:0.3,25:0.4");
        row("CIFAR", "[1,  2000] loss: 2.2\n[1,  4000] loss: 1.8\n[2,  2000] loss: 1.4\n",
            "6000/? loss=2000:2.2,4000:1.8,6000:1.4");
        row("boosting", "[8]\ttrain-logloss:0.039\n[9]\tvalid_0's l2: 0.25\n",
            "9/? train-logloss=8:0.039 valid_0's l2=9:0.25");
        row("ranks by GPU", "[GPU0] step 1 loss 0.5\n[GPU1] step 1 loss 0.9\n", "1/? loss=1:0.5");
        row("epochs from zero", "Epoch 0/2 loss: 0.5\nEpoch 1/2 loss: 0.4\n", "2/2 loss=0:0.5,1:0.4");
        const QByteArray fold = "Epoch 1/2 loss: 0.5\nEpoch 2/2 loss: 0.4\n";
        row("folds", fold + fold, "4/4 loss=1:0.5,2:0.4,3:0.5,4:0.4");
        row("an epoch recalled", "epoch 2 val_acc 0.9\nepoch 3 val_acc 0.8\nrestored epoch 2, val_acc 0.9\n",
            "3/? val_acc=2:0.9,3:0.9");
        row("a logger's place and a checkpoint's name",
            "INFO hand.py:120 step 1 loss 0.5\nSaved ckpt/epoch=1-val_loss=0.12.ckpt\nSaved out-acc=0.5/model.pt\n",
            "1/? loss=1:0.5");
        row("a name and a value in each line", "epoch: 1\nloss: 0.5\nacc: 0.9\n", "1/? acc=1:0.9 loss=1:0.5");
    }

    static void addLines() {
        row("nanoGPT",
            "iter 340: loss 2.4518, time 212.40ms, mfu 31.20%\nstep 500: train loss 2.3011, val loss 2.356\n",
            "500/? loss=340:2.4518 mfu=340:31.2 time=340:212.4 train loss=500:2.3011 val loss=500:2.356");
        row("Megatron",
            " [2026-03-02 10:15:07] iteration      240/   50000 | elapsed time per iteration (ms): 842.1 | lm loss: "
            "6.412300E+00 | loss scale: 1.0 |\n",
            "240/50000 elapsed time per iteration (ms)=240:842.1 lm loss=240:6.4123 loss scale=240:1");
        row("torchtitan",
            "[rank0]:[titan] 2026-03-02 10:15:07,120 - root - INFO - \x1b[31mstep: 40  \x1b[32mloss:  7.21  memory: "
            "41.20GiB(52.05%)  tps: 6,120\n[rank1]:step: 39 loss: 9.5\n",
            "40/? loss=40:7.21 memory=40:41.2 tps=40:6120");
        row("timm",
            "Train: 4 [ 150/1251 ( 12%)]  Loss: 4.81 (4.93)  LR: 8.000e-04\nTest: [  48/48]  Loss:   2.104 ( 2.551)  "
            "Acc@1:  52.344 ( 45.120)\n",
            "5154/? Acc@1=5154:45.12 LR=5154:0.0008 Loss=5154:4.81 Test Loss=5154:2.551");
        row("MMEngine",
            "03/02 10:15:07 - mmengine - INFO - Epoch(train)  [3][ 50/920]  eta: 1:42:10  loss: 0.9132\n03/02 10:21:40 "
            "- mmengine - INFO - Epoch(val) [3][79/79]    accuracy/top1: 71.24\n",
            "1890/? accuracy/top1=1890:71.24 loss=1890:0.9132");
        row("fairseq",
            R"(2026-03-02 10:15:07 | INFO | train_inner | {"epoch": 2, "update": 1.25, "loss": "6.204", "num_updates": "1500"})"
            "\n2026-03-02 10:15:09 | INFO | train_inner | epoch 002:    400 / 1200 loss=6.1, num_updates=1600\n",
            "1600/? loss=1500:6.204,1600:6.1 update=1500:1.25");
        row("MaxText", "completed step: 18, TFLOP/s/device: 171.300, loss: 8.914\n",
            "18/? TFLOP/s/device=18:171.3 loss=18:8.914");
        row("logfmt", "time=2026-03-02T10:15:07Z level=info msg=\"step 5 done\" step=1200 kl=0.4312 lr=3e-4\n",
            "1200/? kl=1200:0.4312 lr=1200:0.0003");
        row("JSON",
            R"({"step": 1200, "train/loss": 0.12345678901234566, "val": {"acc": 0.91}, "top": [1, {"a": 2}], "grad_norm": NaN, "time": 1.8e9})",
            "1200/? grad_norm=1200:nan train/loss=1200:0.12345678901234566 val/acc=1200:0.91");
        row("spellings",
            "Step 1/9 | Loss: 0.5\n[step 2] loss=0.4\nstep=3 loss=tensor(0.3, device='cuda:0')\nStep 4 of 9 - loss "
            "-inf\r\n",
            "4/9 Loss=1:0.5 loss=2:0.4,3:0.3,4:-inf");
        row("steps within epochs", "Epoch [1/5], Step [600/600], Loss: 0.3\nEpoch [2/5], Step [100/600], Loss: 0.2\n",
            "700/3000 Loss=600:0.3,700:0.2");
        row("steps that begin again", "epoch 0 step 0 loss 3.0\nepoch 0 step 1 loss 2.5\nepoch 1 step 0 loss 2.0\n",
            "2/? loss=0:3,1:2.5,2:2");
        row("steps through the epochs", "epoch 1 step 10/40 loss 3.0\nepoch 2 step 20/40 loss 2.0\n",
            "20/40 loss=10:3,20:2");
        row("epochs alone", "Epoch 1/10 - loss: 0.5 - acc: 80.5%\nEpoch 2/10 - loss: 0.4 - acc: 85%\n",
            "2/10 acc=1:80.5,2:85 loss=1:0.5,2:0.4");
        row("no counter", "loss: 0.5\nloss: 0.4\naccuracy: 0.9\n", "- accuracy=2:0.9 loss=1:0.5,2:0.4");
        row("a retry from a checkpoint",
            "step 1 loss 3.0\nstep 2 loss 2.0\nstep 3 loss 9.0\n\n--- attempt 2 ---\nstep 3 loss 1.0\n",
            "3/? loss=1:3,2:2,3:1");
        row("a retry from the start",
            "step 1 loss 3.0\nstep 2 loss 2.0\nstep 3 loss 9.0\n\n--- attempt 2 ---\nstep 1 loss 4.0\n",
            "1/? loss=1:4");
        row("after a line of any length", QByteArray(100'000, 'x') + " step 1 loss 5.0\nstep 2 loss 0.5\n",
            "2/? loss=2:0.5");
    }

    static void addOthers() {
        row("downloads",
            "\rmodel.safetensors:  24%|####4     | 1.20G/4.90G [00:10<00:31, 120MB/s]\n\r 50%|## | 512/1024 "
            "[00:01<00:01, 512B/s]\n" +
                bar("Loading checkpoint shards", 1, 2) + '\n' + bar("Generating train split", 5, 9) +
                "\n8192/11490434 ━━━ 0s 0us/step\n",
            "-");
        row("validation alone", bar("Evaluating", 1, 5, "loss=3") + "\nValidation ━━━ 2/4 0:00:00 9.1it/s\n", "-");
        row("settings",
            "{'lr': 2.0, 'seed': 1, 'steps': 360}\nNamespace(epoch=10, loss_weight=0.5, aux_loss=0.4)\nepochs=3 seed=1 "
            "dice_loss=0.5\nloss_scale: 1.0\n",
            "-");
        row("other programs",
            "Step 3/12 : RUN make\n[ 45%] Building 3/7\n3 packets transmitted, 0.0% packet loss, time 2003ms\npacket "
            "loss: 0.5\n"
            "━━━━━━ 5.2/5.2 MB 9.1 MB/s eta 0:00:00\ntests/test_loss.py:12: 0.5\nEpoch 3 done\n",
            "-");
        row("YAML", "model:\n  box_loss: 7.5\nlr: 0.1\naux_loss: 0.4\n", "-");
        row("errors",
            "    f(loss=0.25)\nValueError: expected accuracy=0.9\nloss       = 0.25\nE       assert loss: 0.5\n", "-");
        row("a traceback",
            "  File \"train.py\", line 9, in step\n    loss = 0.5 * error\nRuntimeError: loss is nan at step 5\n", "-");
    }

private slots:
    void aLogGivesItsProgressAndMetrics_data() {
        QTest::addColumn<QByteArray>("log");
        QTest::addColumn<QString>("expected");
        addBars();
        addAwkwardBars();
        addTables();
        addHandWritten();
        addLines();
        addOthers();
    }
    void aLogGivesItsProgressAndMetrics() {
        QFETCH(QByteArray, log);
        QTEST(read(log, 1 << 20), "expected");
        QTEST(read(log, 7), "expected");
        QTEST(read(log, 1), "expected");
    }

    void aUserCanAddAPattern() {
        const QByteArray log = "# 12 of 50 (worker 3) -> energy -1.5e2, E2 7\n# 13 of 50\n";
        QCOMPARE(read(log, 99), "-");
        QCOMPARE(read(log, 99, {MetricPattern::parse("# {step} of {total} * energy {energy}, E2 {E2}").orThrow()}),
                 "12/50 E2=12:7 energy=12:-150");
        VERIFY_CONTAINS(MetricPattern::parse("cost").error().message, "names no number");
        VERIFY_CONTAINS(MetricPattern::parse(R"(cost (?P<cost>\S+))").error().message, "regular expression");
    }
};

PITWALL_SUITE(LogFormatsTest, unit)
#include "log_formats_test.moc"
