-- A small SpaceWire codec on one clock, for simulation. It takes up to half its clock's rate.
-- `variant` names one defect or one legal oddity; `stptester selftest --protocol spacewire --list` describes them.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity codec is
  generic (clock_mhz : positive := 100; run_mbit_s : positive := 25; variant : string := "ordinary");
  port (
    clk          : in  std_logic;
    d_in, s_in   : in  std_logic;
    d_out, s_out : out std_logic;
    rx_data      : out std_logic_vector(8 downto 0);
    rx_valid     : out std_logic := '0';
    rx_ready     : in  std_logic;
    tx_data      : in  std_logic_vector(8 downto 0);
    tx_valid     : in  std_logic;
    tx_ready     : out std_logic := '0';
    tick_in      : in  std_logic := '0';
    time_in      : in  std_logic_vector(7 downto 0) := x"00";
    tick_out     : out std_logic := '0';
    time_out     : out std_logic_vector(7 downto 0) := x"00";
    link_start   : in  std_logic := '1';
    auto_start   : in  std_logic := '0';
    link_disable : in  std_logic := '0');
end;

architecture rtl of codec is
  function has(name : string) return boolean is begin return variant = name; end;

  function unless(name : string; special, usual : natural) return natural is
  begin
    if has(name) then return special; else return usual; end if;
  end;

  -- In clock cycles. Two oddities put every timer near one end of what the standard allows.
  function timer_of(name : string; special_ns, least_ns, usual_ns, most_ns : natural) return natural is
  begin
    return unless(name, special_ns, unless("quick-timers", least_ns, unless("slow-timers", most_ns, usual_ns)))
      * clock_mhz / 1000;
  end;

  constant RESET_TIME : natural := timer_of("short-reset", 4800, 5840, 6400, 7180);
  constant WAIT_TIME : natural := timer_of("short-wait", 9600, 11660, unless("long-wait", 16000, 12800), 14280);
  constant STARTED_TIME : natural := timer_of("long-started", 16400, 11660, 12800, 14280);
  constant CONNECTING_TIME : natural := timer_of("long-connecting", 17600, 11660, 12800, 14280);
  constant SILENCE : natural := timer_of("late-disconnect", 1100, 740, unless("early-disconnect", 660, 850), 980);
  constant FALL_TIME : natural := unless("slow-fall", 800, 40) * clock_mhz / 1000;
  constant START_BIT : natural := clock_mhz / 10;
  constant RUN_BIT : natural := clock_mhz / unless("slow-sender", 2, run_mbit_s);
  constant MOST_GRANTED : natural := unless("eight-fcts", 64, unless("eight-credits", 8, 56));
  constant FIFO_SIZE : natural := 80;
  constant FIFO_HOLDS : natural := unless("overpromises", 40, FIFO_SIZE);

  subtype word is std_logic_vector(8 downto 0);
  subtype control_code is std_logic_vector(1 downto 0);
  -- In the order in which they are sent, from the right.
  constant FCT : control_code := "00";
  constant EEP : control_code := "01";
  constant EOP : control_code := "10";
  constant ESC : control_code := "11";
  type link_state is (error_reset, error_wait, ready, started, connecting, run);
  signal state : link_state := error_reset;
  signal d, s, d_old, s_old, d_sent, s_sent : std_logic := '0';
  signal got_null, got_fct, got_word, got_time, rx_error : boolean := false;
  signal sent_null, sent_fct, has_room, overrun, overflow, locked : boolean := false;
  signal received : word;
begin
  d_out <= d_sent; s_out <= s_sent;

  exchange : process (clk)
    constant IGNORES_DISABLE : boolean := has("ignores-disable");
    constant OLD_DISABLE : boolean := has("disables-as-in-2008");
    variable timer, breaks : natural := 0;
    variable had_fct, gave_fct, disabled : boolean;
    procedure enter(following : link_state) is begin state <= following; timer := 0; end;
  begin
    if rising_edge(clk) then
      if state /= run and state /= ready then timer := timer + 1; end if;
      disabled := link_disable = '1' and not IGNORES_DISABLE;
      had_fct := state = connecting and (had_fct or got_fct);
      gave_fct := state >= started and (gave_fct or sent_fct);
      if state = error_reset then
        if timer >= RESET_TIME and (OLD_DISABLE or not disabled) then enter(error_wait); end if;
      elsif rx_error or (disabled and (state = run or not OLD_DISABLE)) then
        breaks := breaks + 1; enter(error_reset);
      elsif state = run then
        assert not (overflow and has("range-check")) report "the credit counter overflowed" severity failure;
        if overrun or overflow then enter(error_reset); end if;
      elsif got_word or (got_time and not (state = connecting and has("takes-early-time-code")))
        or (got_fct and state < connecting and not has("takes-early-fct"))
        or (got_fct and state = connecting and timer < 7 * START_BIT and has("refuses-prompt-fct")) then
        enter(error_reset);
      elsif state = error_wait then
        if timer >= WAIT_TIME then enter(ready); end if;
      elsif state = ready then
        if disabled or (breaks > 2 and has("gives-up")) then null;
        elsif (link_start = '1' or has("ignores-link-start")) and not has("only-auto-starts") then enter(started);
        elsif (auto_start = '1' or has("only-auto-starts")) and (got_null or has("auto-starts-unasked")) then enter(started);
        end if;
      elsif state = started then
        if got_null and has("keeps-timer") then state <= connecting;
        elsif got_null and (sent_null or has("fct-before-null")) then enter(connecting);
        elsif timer >= STARTED_TIME then enter(error_reset);
        end if;
      elsif had_fct and gave_fct then enter(run);
      elsif timer >= CONNECTING_TIME then enter(error_reset);
      end if;
    end if;
  end process;

  receiver : process (clk)
    constant DISCONNECTS_ONLY_IN_RUN : boolean := has("disconnect-only-in-run");
    variable window : std_logic_vector(8 downto 0);
    variable bits : std_logic_vector(7 downto 0);
    variable count, quiet, last_quiet : natural;
    variable parity : std_logic;
    variable armed, control, escaped, holding : boolean;

    procedure accept_held is
      constant code : control_code := bits(7 downto 6);
    begin
      if escaped then
        escaped := false; got_time <= not control; received <= '0' & bits;
        rx_error <= control and code /= FCT and not (code = EEP and has("takes-esc-eep"))
          and not (state /= run and has("escape-only-in-run"));
      elsif not control then got_word <= true; received <= '0' & bits;
      elsif code = ESC then escaped := true;
      elsif code = FCT then got_fct <= true;
      else got_word <= true; received <= "10000000" & code(0);
      end if;
      holding := false;
    end;

    procedure look_for_null is
    begin
      window := window(7 downto 0) & d; count := count + 1;
      if window = "011101000" or (window = "111101000" and has("lax-null")) then
        got_null <= true; count := 1;
      elsif count = 24 and has("resets-on-junk") then rx_error <= true;
      end if;
    end;

    -- A character counts once the next parity bit has vouched for it.
    procedure take_bit is
    begin
      parity := parity xor d; count := count + 1;
      if count = 2 then
        if parity = '1' or (state /= run and has("parity-only-in-run")) or (holding and not control and has("no-data-parity")) then
          if holding then accept_held; end if;
        else rx_error <= true;
        end if;
        control := d = '1'; parity := '0';
      elsif count > 2 then
        bits := d & bits(7 downto 1);
        if count = 10 or (control and count = 4) then
          count := 0; holding := true;
          if has("acts-before-parity") then accept_held; end if;
        end if;
      end if;
    end;
  begin
    if rising_edge(clk) then
      d <= d_in; s <= s_in; d_old <= d; s_old <= s;
      got_fct <= false; got_word <= false; got_time <= false; rx_error <= false;
      if state = error_reset or locked then
        window := "111111111"; count := 0; quiet := 0; last_quiet := 0; parity := '0';
        armed := false; escaped := false; holding := false; got_null <= false;
      elsif d = d_old and s = s_old then
        if quiet = SILENCE - 1 then rx_error <= state = run or not DISCONNECTS_ONLY_IN_RUN; elsif armed then quiet := quiet + 1; end if;
      elsif d /= d_old and s /= s_old and has("locks-up") then
        locked <= true; rx_error <= true;
      else
        if state = run and quiet > SILENCE / 2 and last_quiet > SILENCE / 2 and has("no-slow-bits") then rx_error <= true; end if;
        armed := armed or count > 0 or not has("armed-by-two-edges"); last_quiet := quiet; quiet := 0;
        if got_null then take_bit; else look_for_null; end if;
      end if;
    end if;
  end process;

  receive_buffer : process (clk)
    constant SPARE_EEP : boolean := has("spare-eep");
    type words is array (0 to FIFO_SIZE - 1) of word;
    variable fifo : words;
    variable head, stored, granted : natural := 0;
    variable offering, in_packet, was_running : boolean := false;
    variable time_count : unsigned(5 downto 0) := (others => '0');
    procedure store(item : word) is
    begin
      fifo((head + stored) mod FIFO_HOLDS) := item; stored := stored + 1;
      if item(7) = '1' and has("loses-top-bit") then fifo((head + stored - 1) mod FIFO_HOLDS)(7) := '0'; end if;
      in_packet := item(8) = '0';
    end;
  begin
    if rising_edge(clk) then
      overrun <= false; tick_out <= '0';
      if offering and rx_ready = '1' then head := (head + 1) mod FIFO_HOLDS; stored := stored - 1; end if;
      if sent_fct then granted := granted + 8; end if;
      if state = error_reset then
        granted := 0; time_count := (others => '0');
        if was_running and (in_packet or SPARE_EEP) and not has("no-eep") then store('1' & x"01"); end if;
      elsif state /= run then
        if got_word and has("keeps-early-data") then store(received); end if;
      elsif got_word and granted = 0 then
        overrun <= not has("takes-overrun");
      elsif got_word then
        if not (received(8) = '1' and has("end-marks-uncounted")) then granted := granted - 1; end if;
        if in_packet or received(8) = '0' or not has("drops-empty-packets") then store(received); end if;
      elsif got_time then
        if unsigned(received(5 downto 0)) = time_count + 1 or has("ticks-on-every-code") then tick_out <= '1'; end if;
        if unsigned(received(5 downto 0)) = time_count + 1 or not has("keeps-time-count") then
          time_count := unsigned(received(5 downto 0));
        end if;
        time_out <= received(7 downto 0);
        if in_packet and has("stores-time-code") then store(received); end if;
      end if;
      was_running := state = run;
      -- One place stays free for an EEP.
      has_room <= granted + 8 <= MOST_GRANTED and stored + granted + 8 < FIFO_SIZE;
      offering := stored > 0;
      if offering then rx_valid <= '1'; rx_data <= fifo(head); else rx_valid <= '0'; end if;
    end if;
  end process;

  transmitter : process (clk)
    constant FINISHES : boolean := has("finishes-character");
    constant DISCARDS : boolean := has("discards-while-down");
    variable bits : std_logic_vector(9 downto 0);
    variable due_time, escaped_time : std_logic_vector(7 downto 0);
    variable left, pause, credit, bit_time : natural := 0;
    variable parity : std_logic;
    variable sending, in_null, in_time, time_is_due, in_packet, spilling, taking : boolean := false;
    variable has_run, may_overdraw, hesitates, owes_eep : boolean := false;

    procedure load(flag : std_logic; value : std_logic_vector(7 downto 0)) is
    begin
      bits := value & flag & not (parity xor flag); parity := '0';
      for i in value'range loop parity := parity xor value(i); end loop;
      if flag = '1' then left := 4; else left := 10; end if;
    end;
    procedure load(code : control_code) is begin load('1', "000000" & code); end;

    procedure load_next is
    begin
      if in_null then load(FCT); in_null := false; sent_null <= true;
      elsif owes_eep then load(EEP); owes_eep := false;
      elsif in_time then load('0', escaped_time); in_time := false;
      elsif time_is_due and (credit > 0 or not has("time-code-needs-credit")) then
        load(ESC); in_time := true; escaped_time := due_time; time_is_due := false;
      elsif has_room and (state >= connecting or (sent_null and has("fct-in-started"))) then load(FCT); sent_fct <= true;
      elsif state = run and tx_valid = '1' and (credit > 0 or may_overdraw) and not spilling and not taking then
        may_overdraw := credit > 0 and has("overdraws");
        if credit > 0 then credit := credit - 1; end if;
        tx_ready <= '1'; taking := true; in_packet := tx_data(8) = '0';
        if in_packet and has("inverts-data") then load('0', not tx_data(7 downto 0));
        elsif in_packet then load('0', tx_data(7 downto 0));
        elsif tx_data(0) = '0' then load(EOP);
        elsif has("esc-before-eep") then load(ESC); owes_eep := true;
        else load(EEP); hesitates := has("hesitates");
        end if;
        if tx_data = "100000001" and has("wrong-parity-after-eep") then parity := not parity; end if;
      else load(ESC); in_null := true;
      end if;
    end;

    procedure lower_a_pin is
    begin
      if has("pins-fall-together") then d_sent <= '0'; s_sent <= '0';
      elsif s_sent = '1' and not (d_sent = '1' and has("finishes-character")) then s_sent <= '0';
      elsif not has("data-stays-high") then d_sent <= '0';
      end if;
      pause := FALL_TIME;
    end;
  begin
    if rising_edge(clk) then
      tx_ready <= '0'; sent_fct <= false; overflow <= false;
      if got_fct and state >= connecting then
        if credit > 48 then overflow <= not has("takes-eighth-fct"); else credit := credit + 8; end if;
      end if;
      if tick_in = '1' and (state = run or (state = connecting and has("early-time-code"))) then time_is_due := true; due_time := time_in; end if;
      if state = run then
        has_run := true;
      elsif state = error_reset then
        if sending and (in_packet or (has_run and has("spills-whole-packet"))) and not has("no-spill") then spilling := true; end if;
        if credit mod 8 = 0 or not has("keeps-credit") then credit := 0; end if;
        time_is_due := false; may_overdraw := false; in_packet := false; sent_null <= false;
      end if;
      if taking then
        taking := false;
      elsif tx_valid = '1' and (spilling or (DISCARDS and state /= run)) then
        tx_ready <= '1'; taking := true; spilling := tx_data(8) = '0';
      end if;

      if pause > 0 then
        pause := pause - 1;
      elsif state >= started or (FINISHES and sending and left > 0) then
        if not sending then
          sending := true; parity := '0'; left := 0; in_null := false; in_time := false; bit_time := START_BIT;
          if has_run and has("restarts-fast") then bit_time := RUN_BIT; end if;
          if got_null and has("fct-before-null") then load(FCT); sent_fct <= true; end if;
        end if;
        if left = 0 then load_next; end if;
        if bits(0) = d_sent then s_sent <= not s_sent; else d_sent <= bits(0); end if;
        bits := '0' & bits(9 downto 1); left := left - 1;
        if state = run then bit_time := RUN_BIT; end if;
        pause := bit_time - 1;
        if hesitates then pause := 7 * START_BIT; hesitates := false; end if;
      else
        sending := false;
        if d_sent = '1' or s_sent = '1' then lower_a_pin; end if;
      end if;
    end if;
  end process;
end;
