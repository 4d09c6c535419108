-- The tester's end of a 9-bit valid/ready stream, in place of a SpaceWire codec. VHDL-93 or later, for simulation only.
-- It runs in lock step with an hdl:// link over standard input and output; spwlink/hdl/model.py has the dialogue.
-- A word passes at a rising edge with valid and ready high. With bit 8 set it is EOP (bit 0 clear) or EEP.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use std.textio.all;

entity spw_stream is
  generic (console_chars : natural := 0);  -- the longest line from the tester; 0 for no console
  port (
    clk, rst       : in  std_logic;
    out_data       : out std_logic_vector(8 downto 0) := (others => '0');
    out_valid      : out std_logic := '0';
    out_ready      : in  std_logic;
    in_data        : in  std_logic_vector(8 downto 0);
    in_valid       : in  std_logic;
    in_ready       : out std_logic := '0';
    console_line   : out string(1 to console_chars + 1);
    console_length : out natural := 0;
    console_count  : out natural := 0);  -- goes up with each line
end;

architecture model of spw_stream is
  constant EOP : natural := 256;
  constant QUEUE_LOW : natural := 1024;
  constant UNKNOWN_LEVEL : natural := 1025;
  constant QUEUE_SIZE : natural := 4096;
  constant LONGEST_PAUSE : natural := 3;
  type integers is array (natural range <>) of integer;
begin
  process
    variable command, symbols, answer : line;
    variable letter : character;
    variable number, lines : integer := 0;
    variable stop, offering, taking : boolean := false;
    variable queue : integers(0 to QUEUE_SIZE - 1);
    variable head, queued, pressure, random, out_paused, in_paused : natural := 0;
    variable last_edge, pace : time := 0 ns;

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

    -- Pauses are short, so that deadlines can allow for the worst of them.
    procedure draw(paused : inout natural) is
    begin
      random := (random * 75 + 74) mod 65537;
      if paused < LONGEST_PAUSE and random mod 100 < pressure then paused := paused + 1; else paused := 0; end if;
    end;

    procedure take_word is
    begin
      if to_x01(in_data(8)) = '1' and not is_x(in_data(0)) then
        tell(EOP + boolean'pos(to_x01(in_data(0)) = '1'));
      elsif is_x(in_data) then
        tell(UNKNOWN_LEVEL);
      else
        tell(to_integer(unsigned(in_data)));
      end if;
    end;

    procedure clock_edge is
    begin
      if (taking and is_x(in_valid)) or (offering and is_x(out_ready)) then tell(UNKNOWN_LEVEL); end if;
      if taking and to_x01(in_valid) = '1' then take_word; end if;
      if offering and to_x01(out_ready) = '1' then
        head := (head + 1) mod QUEUE_SIZE; queued := queued - 1; offering := false;
        if queued = QUEUE_SIZE / 4 then tell(QUEUE_LOW); end if;
      end if;
      draw(out_paused); draw(in_paused);
      if not offering and queued > 0 and out_paused = 0 then
        offering := true; out_data <= std_logic_vector(to_unsigned(queue(head), 9));
      end if;
      taking := in_paused = 0;
      if offering then out_valid <= '1'; else out_valid <= '0'; end if;
      if taking then in_ready <= '1'; else in_ready <= '0'; end if;
    end;

    procedure run_until(deadline : time) is
    begin
      stop := false;
      while now < deadline and not stop loop
        wait until rising_edge(clk) for deadline - now;
        if rising_edge(clk) and to_x01(rst) = '0' then
          if last_edge > 0 ns then pace := now - last_edge; end if;
          last_edge := now;
          clock_edge;
        end if;
      end loop;
      write(answer, "@spw " & integer'image(now / 1 us) & " " & integer'image((now - now / 1 us * 1 us) / 1 ns));
      write(answer, " " & integer'image(queued) & " " & integer'image(pace / 1 ps));
      if symbols /= null then write(answer, symbols.all); deallocate(symbols); end if;
      say(answer);
    end;
  begin
    write(answer, "@spw-model 1 stream " & integer'image(console_chars));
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
        when 'P' => pressure := number; read(command, random);
        when others => run_until(now + number * 1 ns);
      end case;
    end loop;
    report "the tester has finished" severity failure;  -- VHDL-93 has no other way to stop the clocks.
    wait;
  end process;
end;
