/* The whole of screening_read(), written directly, on the score of baselines/tuned16.c. */
#include <stdint.h>

static inline int32_t mul(int16_t a, int16_t b) { return (int32_t)a * b; }

static inline int32_t score(uint16_t x, uint16_t y)
{
    const int16_t u = (int16_t)(((int16_t)x - 2048) * 16), v = (int16_t)(((int16_t)y - 2048) * 16);
    const int16_t p = (int16_t)((mul(-8766, u) + mul(24110, v) - INT32_C(104383076)) >> 16);
    const int16_t q = (int16_t)((mul(-17644, v) + INT32_C(213173825)) >> 16);
    return mul(p, u) + mul(q, v);
}

int decide(uint16_t x, uint16_t y)
{
    uint8_t level = 1, reason = 0, gauge = 0;
    if (x > 4095U || y > 4095U) return 4 ^ 6;
    if (x < 41U || y < 41U) return 4 ^ 7;
    if (x <= 1638U && y <= 1474U) return 1;
    const int32_t s = score(x, y);
    if (s >= INT32_C(8822622)) gauge = 255;
    else if (s > INT32_C(-25698489))
        gauge = (uint8_t)((uint16_t)((uint16_t)((s + INT32_C(25698489)) >> 16) * 124U) >> 8);
    if (s >= INT32_C(293936)) { level = 3; reason = 1; }
    else if (x >= 2253U && y >= 2335U) { level = 3; reason = 3; gauge = 192; }
    else if (s >= INT32_C(-2120562)) { level = 2; reason = 1; }
    else if (x < 83U || x > 3193U || y < 103U || y > 2845U) { level = 2; reason = 4; gauge = 174; }
    return level ^ reason ^ gauge;
}
