/* The ATM as one extended state machine: 4 states and 13 transitions, each `guard -> action`. */

#include "account.pml"

mtype = { start, retry, session, locked };
mtype state = start;

#define MAY_LOG_ON (bad_pins < PIN_ATTEMPTS && withdrawals < MOST_WITHDRAWALS)

inline withdraw(amount) {
  if
  :: amount > balance ->
     printf("withdraw %d: insufficient funds\n", amount)
  :: amount <= balance && withdrawals == MOST_WITHDRAWALS ->
     printf("withdraw %d: too many withdrawals\n", amount)
  :: amount <= balance && withdrawals < MOST_WITHDRAWALS ->
     printf("withdraw %d: ok\n", amount); balance = balance - amount; withdrawals++
  fi
}

inline deposit(amount) {
  if
  :: balance + amount <= CEILING -> printf("deposit %d: ok\n", amount); balance = balance + amount
  :: balance + amount > CEILING -> printf("deposit %d: error\n", amount)
  fi
}

active proctype Machine() {
  do
  :: d_step { state == start && MAY_LOG_ON -> printf("PIN: ok\n"); state = session }
  :: d_step { state == start -> printf("PIN: invalid\n"); bad_pins = 1; state = retry }
  :: d_step { state == retry && MAY_LOG_ON -> printf("PIN: ok\n"); bad_pins = 0; state = session }
  :: d_step { state == retry && bad_pins < PIN_ATTEMPTS - 1 -> printf("PIN: invalid\n"); bad_pins++ }
  :: d_step { state == retry && bad_pins == PIN_ATTEMPTS - 1 -> printf("PIN: locked\n"); bad_pins++; state = locked }
  :: d_step { state == locked -> printf("an official resets the card\n"); bad_pins = 0; state = start }
  :: atomic { state == session -> if :: withdraw(SMALL) :: withdraw(LARGE) fi }
  :: atomic { state == session -> if :: deposit(SMALL) :: deposit(LARGE) fi }
  :: d_step { state == session -> printf("balance: %d\n", balance) }
  :: d_step { state == session -> printf("log out\n"); state = start }
  od
}

ltl three_attempts { [] ((state == locked) <-> (bad_pins == PIN_ATTEMPTS)) }
ltl six_withdrawals { [] (withdrawals <= MOST_WITHDRAWALS) }
/* An overdraft would wrap the byte past the ceiling. */
ltl no_overdraft { [] (balance <= CEILING) }
