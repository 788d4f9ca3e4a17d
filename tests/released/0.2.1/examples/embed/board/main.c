/* The agent for any spec. The Makefile includes NAME_agent.h, and defines agent_t and agent_poll
 * as NAME_agent_t and NAME_agent_poll. */
#include "microbit.h"

int main(void)
{
    static agent_t agent;
    for (;;) {
        uart_wait();
        agent_poll(&agent, uart_get, uart_put);
    }
}
