-- The tester's end of a SpaceWire link, at the data and strobe pins. VHDL-93 or later, for simulation only.
-- It runs in lock step with an hdl:// link over standard input and output; spwlink/hdl/model.py has the dialogue.
-- It does bits, parity, NULLs and credit. The link's state machine is the tester's.
-- For the link's own suite it only plays edges, and reports the design's.
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity spw_pins is
  generic (console_chars : natural := 0);  -- the longest line from the tester; 0 for no console
  port (
    d_in, s_in     : in  std_logic;
    d_out, s_out   : out std_logic := '0';
    console_line   : out string(1 to console_chars + 1);
    console_length : out natural := 0;
    console_count  : out natural := 0);  -- goes up with each line
end;

architecture model of spw_pins is
  constant EOP : natural := 256;
  constant EEP : natural := 257;
  constant FCT : natural := 258;
  constant ESC : natural := 259;
  constant CODE : natural := 512;
  constant QUEUE_LOW : natural := 1024;
  constant UNKNOWN_LEVEL : natural := 1025;
  constant GOT_NULL : natural := 1026;
  constant GOT_FCT : natural := 1027;
  constant DISCONNECT_ERROR : natural := 1028;
  constant PARITY_ERROR : natural := 1029;
  constant ESCAPE_ERROR : natural := 1030;
  constant CREDIT_ERROR : natural := 1031;
  constant FCT_OVERFLOW : natural := 1032;
  constant NOTHING : integer := -1;
  constant QUEUE_SIZE : natural := 4096;
  constant SILENCE : time := 850 ns;
  type link_state is (error_reset, error_wait, started, connecting, run);
  type integers is array (natural range <>) of integer;
begin
  process
    variable command, symbols, answer : line;
    variable letter : character;
    variable number, lines : integer := 0;
    variable stop : boolean;
    variable state : link_state := error_reset;
    variable queue : integers(0 to QUEUE_SIZE - 1);
    variable head, queued, credit, granted : natural := 0;
    variable due_code, after_escape : integer := NOTHING;
    variable bit_period : time := 100 ns;
    variable next_bit, last_edge, edge_before, pace : time := 0 ns;
    variable d, s, seen_d, seen_s : std_logic := '0';
    variable tx_bits, tx_left, tx_parity : natural := 0;
    variable rx_bits, rx_count, rx_parity, rx_weight : natural := 0;
    variable active, synchronised, control, escaped, had_fct, unknown : boolean := false;
    variable fct_under_way, sent_fct, told_fct : boolean := false;
    variable bits_to_error : natural := 0;
    variable reported_level : integer := NOTHING;
    variable held : integer := NOTHING;

    -- VHDL-93 cannot flush, and some simulators hold their output back. Closing a file does flush it.
    procedure say(text_line : inout line) is
      file pipe : text;
      variable status : file_open_status;
    begin
      file_open(status, pipe, "/dev/stdout", append_mode);
      if status = open_ok then writeline(pipe, text_line); file_close(pipe); else writeline(output, text_line); end if;
    end;

    procedure tell(symbol : natural) is
    begin
      write(symbols, ' ');
      write(symbols, symbol);
      stop := stop or symbol >= EOP or symbols'length > 1000;
    end;

    procedure load(char : natural) is
      constant CONTROL_BITS : integers(EOP to ESC) := (2, 1, 0, 3);
      variable value, flag : natural := 0;
    begin
      if char < EOP then
        value := char; tx_left := 10;
      else
        value := CONTROL_BITS(char); flag := 1; tx_left := 4;
      end if;
      tx_bits := (1 + tx_parity + flag) mod 2 + 2 * flag + 4 * value;
      tx_parity := 0;
      while value > 0 loop
        tx_parity := tx_parity + value mod 2; value := value / 2;
      end loop;
    end;

    -- The link may run only once an FCT has gone each way. An FCT that comes too early is told at once.
    procedure tell_fct is
    begin
      if had_fct and not told_fct and (sent_fct or state < connecting) then told_fct := true; tell(GOT_FCT); end if;
    end;

    procedure load_next is
    begin
      sent_fct := sent_fct or fct_under_way; tell_fct;
      if after_escape /= NOTHING then
        load(after_escape); after_escape := NOTHING;
      elsif state = run and due_code /= NOTHING then
        load(ESC); after_escape := due_code; due_code := NOTHING;
      elsif state >= connecting and granted <= 48 then
        load(FCT); granted := granted + 8; fct_under_way := true;
      elsif state = run and queued > 0 and credit > 0 then
        load(queue(head)); head := (head + 1) mod QUEUE_SIZE;
        queued := queued - 1; credit := credit - 1;
        if queued = QUEUE_SIZE / 4 then tell(QUEUE_LOW); end if;
      else
        load(ESC); after_escape := FCT;
      end if;
    end;

    procedure send_bit is
    begin
      if tx_left = 0 then load_next; end if;
      if (tx_bits mod 2 = 1) = (d = '1') then
        s := not s; s_out <= s;
      else
        d := not d; d_out <= d;
      end if;
      tx_bits := tx_bits / 2; tx_left := tx_left - 1; next_bit := now + bit_period;
    end;

    -- A character counts only once the next parity bit has vouched for it: pins that fall look like an EEP.
    procedure accept_held is
    begin
      if held = FCT then
        credit := credit + 8;
        if credit > 56 then tell(FCT_OVERFLOW); else had_fct := true; tell_fct; end if;
      elsif held > EEP then
        tell(held);
      elsif held /= NOTHING and granted = 0 then
        tell(CREDIT_ERROR);
      elsif held /= NOTHING then
        granted := granted - 1; tell(held);
      end if;
    end;

    procedure hold_character is
      constant CONTROLS : integers(0 to 3) := (FCT, EEP, EOP, ESC);
    begin
      if control then held := CONTROLS(rx_bits); else held := rx_bits; end if;
      if escaped then
        if held = FCT then held := NOTHING; elsif control then held := ESCAPE_ERROR; else held := CODE + held; end if;
        escaped := false;
      elsif held = ESC then
        held := NOTHING; escaped := true;
      end if;
    end;

    procedure take_bit(value : natural) is
    begin
      if not synchronised then
        rx_bits := (rx_bits * 2 + value) mod 128;
        if rx_bits = 2#1110100# then synchronised := true; tell(GOT_NULL); end if;
        return;
      elsif bits_to_error > 0 then
        -- Pins that fall can look like a parity error too, so it counts only if the design goes on sending.
        bits_to_error := bits_to_error - 1;
        if bits_to_error = 0 then tell(PARITY_ERROR); end if;
        return;
      end if;
      rx_parity := rx_parity + value; rx_count := rx_count + 1;
      if rx_count = 2 then
        if rx_parity mod 2 = 1 then accept_held; else bits_to_error := 3; end if;
        control := value = 1; held := NOTHING; rx_parity := 0; rx_bits := 0; rx_weight := 1;
      elsif rx_count > 2 then
        rx_bits := rx_bits + value * rx_weight; rx_weight := rx_weight * 2;
        if rx_count = 10 or (control and rx_count = 4) then hold_character; rx_count := 0; end if;
      end if;
    end;

    procedure watch_pins is
      constant new_d : std_logic := to_x01(d_in);
      constant new_s : std_logic := to_x01(s_in);
    begin
      if new_d = 'X' or new_s = 'X' then
        if not unknown then tell(UNKNOWN_LEVEL); end if;
        unknown := true;
        return;
      end if;
      unknown := false;
      if new_d /= seen_d or new_s /= seen_s then
        seen_d := new_d; seen_s := new_s; active := state /= error_reset;
        if synchronised then pace := (now - edge_before) / 2; end if;
        edge_before := last_edge; last_edge := now;
        if active then take_bit(boolean'pos(new_d = '1')); end if;
      end if;
    end;

    procedure enter(new_state : link_state) is
    begin
      state := new_state;
      if state = error_reset then
        -- Some codecs miss the next start unless both pins return to 0, one after the other.
        s := '0'; d := '0'; s_out <= '0' after 100 ns; d_out <= '0' after 200 ns;
        queued := 0; credit := 0; granted := 0; due_code := NOTHING; held := NOTHING;
        rx_bits := 0; rx_count := 0; rx_parity := 0;
        active := false; synchronised := false; escaped := false; bits_to_error := 0;
        had_fct := false; fct_under_way := false; sent_fct := false; told_fct := false;
      elsif state = started then
        tx_parity := 0; load(ESC); after_escape := FCT; next_bit := now;
      end if;
    end;

    impure function time_now return string is
    begin
      return integer'image(now / 1 us) & " " & integer'image((now - now / 1 us * 1 us) / 1 ns);
    end;

    procedure finish_step is
    begin
      write(answer, "@spw " & time_now & " " & integer'image(queued) & " " & integer'image(pace / 1 ps));
      if symbols /= null then write(answer, symbols.all); deallocate(symbols); end if;
      say(answer);
    end;

    procedure report_edges(deadline : time) is
      variable level : natural;
    begin
      loop
        level := 2 * boolean'pos(to_x01(d_in) = '1') + boolean'pos(to_x01(s_in) = '1');
        if is_x(d_in) or is_x(s_in) then level := 4; end if;
        if level /= reported_level then
          write(answer, "@signal design " & time_now & " " & integer'image(level) & " "); reported_level := level;
        end if;
        exit when now >= deadline;
        wait on d_in, s_in for deadline - now;
      end loop;
    end;

    procedure play_edges(count : natural) is
      constant LEVELS : std_logic_vector(0 to 1) := "01";
      variable delay_ps, level : natural;
    begin
      for i in 1 to count loop
        read(command, delay_ps); read(command, level);
        report_edges(now + delay_ps * 1 ps);
        d_out <= LEVELS(level / 2); s_out <= LEVELS(level mod 2);
      end loop;
      finish_step;
    end;

    procedure run_until(deadline : time) is
      variable wake : time;
    begin
      stop := false;
      watch_pins;
      while now < deadline and not stop loop
        wake := deadline;
        if state >= started then
          if now >= next_bit then send_bit; end if;
          if next_bit < wake then wake := next_bit; end if;
        end if;
        if active and last_edge + SILENCE < wake then wake := last_edge + SILENCE; end if;
        wait on d_in, s_in for wake - now;
        watch_pins;
        if active and now >= last_edge + SILENCE then active := false; tell(DISCONNECT_ERROR); end if;
      end loop;
      finish_step;
    end;
  begin
    write(answer, "@spw-model 2 pins " & integer'image(console_chars));
    say(answer);
    while not endfile(input) loop
      readline(input, command); read(command, letter); read(command, number);
      case letter is
        when 'Q' =>
          for i in 1 to number loop
            read(command, queue((head + queued) mod QUEUE_SIZE)); queued := queued + 1;
          end loop;
        when 'L' =>
          console_line <= (others => ' '); console_length <= number;
          for i in 1 to number loop
            read(command, number); console_line(i) <= character'val(number);
          end loop;
          lines := lines + 1; console_count <= lines;
        when 'C' => due_code := number;
        when 'B' => bit_period := number * 1 ps;
        when 'S' => enter(link_state'val(number));
        when 'E' => play_edges(number);
        when others => run_until(now + number * 1 ns);
      end case;
    end loop;
    report "the tester has finished" severity failure;  -- VHDL-93 has no other way to stop the clocks.
    wait;
  end process;
end;
