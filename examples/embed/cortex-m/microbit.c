/* Start-up, lamp, UART and timer for the nRF51822 of a micro:bit v1, as QEMU emulates it. */
#include "microbit.h"

#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define CLOCK_HFCLKSTART REGISTER(0x40000000U)
#define UART_STARTRX     REGISTER(0x40002000U)
#define UART_STARTTX     REGISTER(0x40002008U)
#define UART_RXDRDY      REGISTER(0x40002108U)
#define UART_TXDRDY      REGISTER(0x4000211CU)
#define UART_INTENSET    REGISTER(0x40002304U)
#define UART_ENABLE      REGISTER(0x40002500U)
#define UART_PSELTXD     REGISTER(0x4000250CU)
#define UART_PSELRXD     REGISTER(0x40002514U)
#define UART_RXD         REGISTER(0x40002518U)
#define UART_TXD         REGISTER(0x4000251CU)
#define UART_BAUDRATE    REGISTER(0x40002524U)
#define TIMER_START      REGISTER(0x40008000U)
#define TIMER_COMPARE0   REGISTER(0x40008140U)
#define TIMER_SHORTS     REGISTER(0x40008200U)
#define TIMER_INTENSET   REGISTER(0x40008304U)
#define TIMER_PRESCALER  REGISTER(0x40008510U)
#define TIMER_CC0        REGISTER(0x40008540U)
#define GPIO_OUTSET      REGISTER(0x50000508U)
#define GPIO_OUTCLR      REGISTER(0x5000050CU)
#define GPIO_DIRSET      REGISTER(0x50000518U)
#define GPIO_PIN_CNF(n)  REGISTER(0x50000700U + (4U * (n)))
#define NVIC_ISER        REGISTER(0xE000E100U)
#define NVIC_ICER        REGISTER(0xE000E180U)
#define NVIC_ICPR        REGISTER(0xE000E280U)

enum { UART_IRQ = 2, TIMER_IRQ = 8 };
/* The lamp is the LED at the top left: lit with its row high and its column low. */
enum { LAMP_COLUMN_PIN = 4, LAMP_ROW_PIN = 13, TX_PIN = 24, RX_PIN = 25 };

void lamp_set(bool lit)
{
    if (lit) {
        GPIO_OUTSET = 1U << LAMP_ROW_PIN;
    } else {
        GPIO_OUTCLR = 1U << LAMP_ROW_PIN;
    }
}

/* Interrupts stay masked. A pending one still ends WFI, so none needs a handler. */
static void sleep_until(const volatile uint32_t *event, unsigned irq)
{
    NVIC_ICPR = 1U << irq;
    NVIC_ISER = 1U << irq;
    while (*event == 0U) {
        __asm__ volatile("wfi");
    }
    NVIC_ICER = 1U << irq;
}

int uart_get(void)
{
    if (UART_RXDRDY == 0U) {
        return -1;
    }
    UART_RXDRDY = 0U; /* first, because reading RXD may raise it for the next byte */
    return (int)(UART_RXD & 0xFFU);
}

void uart_wait(void)
{
    if (UART_RXDRDY == 0U) {
        sleep_until(&UART_RXDRDY, UART_IRQ);
    }
}

void uart_put(uint8_t byte)
{
    UART_TXD = byte;
    while (UART_TXDRDY == 0U) {
    }
    UART_TXDRDY = 0U;
}

void tick_start(uint16_t microseconds)
{
    TIMER_PRESCALER = 4U; /* 16 MHz / 2^4 */
    TIMER_CC0 = microseconds;
    TIMER_SHORTS = 1U;         /* COMPARE0 clears the count */
    TIMER_INTENSET = 1U << 16; /* COMPARE0 */
    TIMER_START = 1U;
}

void tick_wait(void)
{
    sleep_until(&TIMER_COMPARE0, TIMER_IRQ);
    TIMER_COMPARE0 = 0U;
}

/* A crashed monitor must not look like a healthy machine. */
static void halt(void)
{
    lamp_set(true);
    for (;;) {
        __asm__ volatile("wfi");
    }
}

extern uint8_t data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];
int main(void);

void reset(void)
{
    __asm__ volatile("cpsid i");
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(bss_end - bss_start));

    CLOCK_HFCLKSTART = 1U; /* the crystal, for the baud rate */
    GPIO_OUTSET = 1U << TX_PIN;
    GPIO_DIRSET = (1U << LAMP_COLUMN_PIN) | (1U << LAMP_ROW_PIN) | (1U << TX_PIN);
    GPIO_PIN_CNF(RX_PIN) = 0U; /* input, connected */
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    UART_BAUDRATE = 0x01D7E000U; /* 115200 */
    UART_ENABLE = 4U;
    UART_INTENSET = 1U << 2; /* RXDRDY */
    UART_STARTTX = 1U;
    UART_STARTRX = 1U;

    (void)main();
    halt();
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = { stack_top, reset, halt, halt };
