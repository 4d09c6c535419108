/* The account and its rules, shared by efsm.pml and atm.pml. */

#define PIN_ATTEMPTS 3
#define MOST_WITHDRAWALS 6
#define SMALL 20
#define LARGE 30
#define OPENING_BALANCE 40

/* A deposit past this is refused, so that the balance cannot wrap. */
#ifndef CEILING
#define CEILING 60
#endif
#if CEILING < OPENING_BALANCE || CEILING > 255
#error CEILING is from 40 to 255
#endif

byte balance = OPENING_BALANCE;
byte bad_pins;    /* the paper's CA */
byte withdrawals; /* the paper's CW; nothing resets it */
