/* CMSIS-DSP's real FFT in Q15, on each 256 samples. It is timed alone, with no window or model. */
#include "arm_math.h"

static arm_rfft_instance_q15 plan;
static q15_t samples[256];
static uint16_t count;
q15_t spectrum[512];

int take(int16_t sample)
{
    samples[count] = sample;
    count = (count + 1) % 256;
    if (count == 0) {
        if (plan.fftLenReal == 0) {
            arm_rfft_init_256_q15(&plan, 0, 1);
        }
        arm_rfft_q15(&plan, samples, spectrum);
    }
    return count;
}

void powers(const int16_t *frames, int rows, float *out)
{
    for (int row = 0; row < rows; row++) {
        for (int i = 0; i < 256; i++) {
            take(*frames++);
        }
        for (int i = 0; i < 256; i += 2) {
            *out++ = (float)spectrum[i] * spectrum[i] + (float)spectrum[i + 1] * spectrum[i + 1];
        }
    }
}
