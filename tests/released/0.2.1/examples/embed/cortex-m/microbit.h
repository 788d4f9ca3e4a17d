/* All that the examples need from the hardware. To port them, rewrite microbit.c and microbit.ld. */
#ifndef MICROBIT_H
#define MICROBIT_H

#include <stdbool.h>
#include <stdint.h>

void lamp_set(bool lit);

/* 115200 baud, 8N1. uart_get() gives -1 if nothing has come; uart_wait() sleeps until it has. */
int uart_get(void);
void uart_wait(void);
void uart_put(uint8_t byte);

/* tick_wait() sleeps until the next period begins. */
void tick_start(uint16_t microseconds);
void tick_wait(void);

#endif
