/* Stands in for your firmware: prints the lamp for each ADC code on standard input. */
#include <stdio.h>

#include "pump.h"

int main(void)
{
    unsigned short code;
    while (scanf("%hu", &code) == 1) {
        puts((pump_read(code).level == PUMP_ALARM) ? "lit" : "dark");
    }
    return 0;
}
