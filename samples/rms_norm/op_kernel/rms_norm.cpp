// RMSNorm over rows of 100 values, with one planted bug. This file has never been compiled with CANN.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t COLS = 100;
constexpr uint32_t PITCH = (COLS + 15) / 16 * 16;  // in UB, each row starts on a block of 32 bytes
constexpr uint32_t ROWS = 8;                       // of a tile
constexpr uint32_t TILES = 2;                      // of each of the two cores
constexpr uint32_t TILE = ROWS * PITCH;

class RmsNorm {
public:
    __aicore__ inline void Init(GM_ADDR x, GM_ADDR gamma, GM_ADDR y)
    {
        uint32_t start = GetBlockIdx() * TILES * ROWS * COLS;
        xGm.SetGlobalBuffer((__gm__ half *)x + start);
        yGm.SetGlobalBuffer((__gm__ half *)y + start);
        gammaGm.SetGlobalBuffer((__gm__ half *)gamma);
        pipe.InitBuffer(inQueue, 1, (TILE + PITCH) * sizeof(half));
        pipe.InitBuffer(outQueue, 1, TILE * sizeof(half));
        pipe.InitBuffer(floats, (2 * TILE + 2 * PITCH + ROWS) * sizeof(float));
    }

    __aicore__ inline void CopyIn(uint32_t tile)
    {
        LocalTensor<half> xLocal = inQueue.AllocTensor<half>();
        DataCopyPadExtParams<half> zeros{true, 0, PITCH - COLS, 0};
        DataCopyPad(xLocal, xGm[tile * ROWS * COLS], {ROWS, COLS * sizeof(half), 0, 0, 0}, zeros);
        DataCopyPad(xLocal[TILE], gammaGm, {1, COLS * sizeof(half), 0, 0, 0}, zeros);
        inQueue.EnQue(xLocal);
    }

    __aicore__ inline void Compute()
    {
        LocalTensor<half> xLocal = inQueue.DeQue<half>();
        LocalTensor<half> yLocal = outQueue.AllocTensor<half>();
        LocalTensor<float> wideLocal = floats.Get<float>();
        LocalTensor<float> gammaLocal = wideLocal[TILE];
        LocalTensor<float> squareLocal = gammaLocal[PITCH];
        LocalTensor<float> workLocal = squareLocal[TILE];
        LocalTensor<float> rmsLocal = workLocal[PITCH];

        DumpTensor(xLocal, 1, TILE);
        Cast(wideLocal, xLocal, RoundMode::CAST_NONE, TILE + PITCH);
        Mul(squareLocal, wideLocal, wideLocal, TILE);
        DumpTensor(squareLocal, 2, TILE);
        for (uint32_t row = 0; row < ROWS; row++) {
            ReduceSum(workLocal, squareLocal[row * PITCH], workLocal, COLS);
            rmsLocal.SetValue(row, workLocal.GetValue(0) / PITCH + 1e-6f);
        }
        Sqrt(rmsLocal, rmsLocal, ROWS);
        DumpTensor(rmsLocal, 3, ROWS);
        for (uint32_t row = 0; row < ROWS; row++) {
            LocalTensor<float> rowLocal = wideLocal[row * PITCH];
            Muls(rowLocal, rowLocal, 1.0f / rmsLocal.GetValue(row), COLS);
            Mul(rowLocal, rowLocal, gammaLocal, COLS);
        }
        Cast(yLocal, wideLocal, RoundMode::CAST_RINT, TILE);
        DumpTensor(yLocal, 4, TILE);

        outQueue.EnQue(yLocal);
        inQueue.FreeTensor(xLocal);
    }

    __aicore__ inline void CopyOut(uint32_t tile)
    {
        LocalTensor<half> yLocal = outQueue.DeQue<half>();
        DataCopyPad(yGm[tile * ROWS * COLS], yLocal, {ROWS, COLS * sizeof(half), 0, 0, 0});
        outQueue.FreeTensor(yLocal);
    }

private:
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    TBuf<TPosition::VECCALC> floats;
    GlobalTensor<half> xGm, gammaGm, yGm;
};

extern "C" __global__ __aicore__ void rms_norm(GM_ADDR x, GM_ADDR gamma, GM_ADDR y)
{
    RmsNorm op;
    op.Init(x, gamma, y);
    for (uint32_t tile = 0; tile < TILES; tile++) {
        op.CopyIn(tile);
        op.Compute();
        op.CopyOut(tile);
    }
}
