/* emlearn's FFT in floats, on each 256 samples. It is timed alone, with no window or model. */
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <eml_fft.h>

static float sines[128], cosines[128];
static uint16_t count;
float real[256], imaginary[256];

int take(int16_t sample)
{
    const EmlFFT table = { 128, sines, cosines };
    real[count] = sample;
    imaginary[count] = 0;
    count = (count + 1) % 256;
    if (count == 0) {
        if (cosines[0] == 0) {
            eml_fft_fill(table, 256);
        }
        eml_fft_forward(table, real, imaginary, 256);
    }
    return count;
}

void powers(const int16_t *frames, int rows, float *out)
{
    for (int row = 0; row < rows; row++) {
        for (int i = 0; i < 256; i++) {
            take(*frames++);
        }
        for (int i = 0; i < 128; i++) {
            *out++ = real[i] * real[i] + imaginary[i] * imaginary[i];
        }
    }
}
