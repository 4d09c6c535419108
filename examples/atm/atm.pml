/* Cardholders, each at a terminal of their own, use one account at one bank. See README.md. */

#ifndef CARDHOLDERS
#define CARDHOLDERS 1
#endif
#if CARDHOLDERS < 1 || CARDHOLDERS > 3
#error CARDHOLDERS is 1, 2 or 3
#endif

#include "account.pml"

mtype = { log_on, withdraw, deposit, inquire, log_out };
mtype = { pin_ok, pin_invalid, card_locked, ok, no_funds, too_many, bank_error };

chan keypad[CARDHOLDERS] = [0] of { mtype, byte };      /* request, amount */
chan screen[CARDHOLDERS] = [0] of { mtype };            /* reply */
chan to_bank = [CARDHOLDERS] of { byte, mtype, byte };  /* terminal, request, amount */
chan from_bank = [CARDHOLDERS] of { byte, mtype };      /* terminal, reply */

/* A bit for each request that a terminal offers. */
#define BIT(request) (1 << (request))
#define SESSION_MENU (BIT(withdraw) | BIT(deposit) | BIT(inquire) | BIT(log_out))
#define OFFERS(terminal, request) ((menu[terminal] & BIT(request)) != 0)
byte menu[CARDHOLDERS];

/* What the claims look at. The cardholders are alike, so the last four follow cardholder 0 only. */
bool withdrawing, depositing;
bool pin_is_ok, covered, paid, erred;

active [CARDHOLDERS] proctype Cardholder() {
  byte me = _pid;
logged_out:
  keypad[me]!log_on, 0;
  if
  :: screen[me]?pin_ok
  :: screen[me]?pin_invalid -> goto logged_out
  :: atomic { screen[me]?card_locked -> bad_pins = 0; printf("an official resets the card\n") }
     goto logged_out
  fi;
  do
  :: if
     :: keypad[me]!withdraw, SMALL
     :: keypad[me]!withdraw, LARGE
     :: keypad[me]!deposit, SMALL
     :: keypad[me]!deposit, LARGE
     :: keypad[me]!inquire, 0
     fi;
     screen[me]?_
  :: keypad[me]!log_out, 0 -> screen[me]?_; goto logged_out
  od
}

/* A branch for each reply: a variable would keep the last one, and multiply the states. */
#define PASS_ON(reply) atomic { from_bank?eval(me), reply -> screen[me]!reply }

active [CARDHOLDERS] proctype Terminal() {
  byte me = _pid - CARDHOLDERS;
  mtype request;
  byte amount;
  do
  :: atomic {
       keypad[me]?request, amount ->
       assert(request == log_on || OFFERS(me, request));
       if
       :: request == log_out -> menu[me] = 0; pin_is_ok = pin_is_ok && me != 0
       :: else
       fi;
       to_bank!me, request, amount;
       request = 0; amount = 0
     }
     if
     :: atomic { from_bank?eval(me), pin_ok -> menu[me] = SESSION_MENU; screen[me]!pin_ok }
     :: PASS_ON(pin_invalid)
     :: PASS_ON(card_locked)
     :: PASS_ON(ok)
     :: PASS_ON(no_funds)
     :: PASS_ON(too_many)
     :: PASS_ON(bank_error)
     fi
  od
}

/* Whether the PIN typed was the right one is a free choice. */
inline check_pin() {
  if
  :: bad_pins < PIN_ATTEMPTS -> reply = pin_ok; bad_pins = 0; pin_is_ok = pin_is_ok || who == 0
  :: bad_pins < PIN_ATTEMPTS - 1 -> reply = pin_invalid; bad_pins++
  :: bad_pins >= PIN_ATTEMPTS - 1 -> reply = card_locked; bad_pins = PIN_ATTEMPTS
  fi
}

/* As in the paper, the bank is free to answer a good request with an error. */
inline pay_out() {
  if
  :: amount > balance -> reply = no_funds
  :: amount <= balance && withdrawals == MOST_WITHDRAWALS -> reply = too_many
  :: amount <= balance && withdrawals < MOST_WITHDRAWALS ->
     if
     :: reply = ok; balance = balance - amount; withdrawals++; paid = (who == 0)
     :: reply = bank_error; erred = (who == 0)
     fi
  fi
}

inline take_in() {
  if
  :: balance + amount <= CEILING -> reply = ok; balance = balance + amount
  :: reply = bank_error
  fi
}

/* Two steps for each request: a claim cannot see a flag that is set and cleared in one atomic block. */
active proctype Bank() {
  byte who, amount;
  mtype request, reply;
  do
  :: atomic {
       to_bank?who, request, amount ->
       withdrawing = (request == withdraw);
       depositing = (request == deposit);
       covered = (withdrawing && who == 0 && amount <= balance);
       paid = false; erred = false
     }
progress:
     atomic {
       if
       :: request == log_on -> check_pin()
       :: request == withdraw -> pay_out()
       :: request == deposit -> take_in()
       :: request == inquire || request == log_out -> reply = ok
       fi;
       printf("cardholder %d, %e %d: %e (balance %d, withdrawals %d)\n",
              who, request, amount, reply, balance, withdrawals);
       from_bank!who, reply;
       withdrawing = false; depositing = false; covered = false;
       who = 0; amount = 0; request = 0; reply = 0
     }
  od
}

#define ALL_PERMITTED (OFFERS(0, deposit) && OFFERS(0, withdraw) && OFFERS(0, inquire) && OFFERS(0, log_out))
#define BELOW_LIMIT (withdrawals < MOST_WITHDRAWALS)

/* The paper's three properties. The third is false. */
ltl exclusive { !(<> (withdrawing && depositing)) }
ltl access { [] (pin_is_ok -> (<> ALL_PERMITTED)) }
ltl paid_as_worded { [] (covered -> (<> paid)) }

/* The third again: neither condition is enough alone, and together they are. */
ltl paid_below_limit { [] ((covered && BELOW_LIMIT) -> (<> paid)) }
ltl paid_if_no_error { ([] !erred) -> ([] (covered -> (<> paid))) }
ltl paid_below_limit_if_no_error { ([] !erred) -> ([] ((covered && BELOW_LIMIT) -> (<> paid))) }
