-- The tester on both sides of a SpaceWire codec: at its pins, and as its host. VHDL-93 or later, for simulation only.
-- It needs spw_pins.vhd, whose console brings it orders as pairs of bytes. Any port of the host side may stay open.
-- A word passes at a rising edge with valid and ready high. With bit 8 set it is EOP (bit 0 clear) or EEP.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use std.textio.all;

entity spw_link is
  generic (read_latency : natural := 0);  -- cycles from rx_valid and rx_ready to the word on rx_data
  port (
    d_in, s_in   : in  std_logic;
    d_out, s_out : out std_logic := '0';
    clk          : in  std_logic := '0';
    rx_data      : in  std_logic_vector(8 downto 0) := (others => 'U');
    rx_valid     : in  std_logic := 'U';
    rx_ready     : out std_logic := '0';
    tx_data      : out std_logic_vector(8 downto 0) := (others => '0');
    tx_valid     : out std_logic := '0';
    tx_ready     : in  std_logic := 'U';
    tick_in      : out std_logic := '0';
    time_in      : out std_logic_vector(7 downto 0) := (others => '0');
    tick_out     : in  std_logic := 'U';
    time_out     : in  std_logic_vector(7 downto 0) := (others => 'U');
    link_start   : out std_logic := '1';
    auto_start   : out std_logic := '0';
    link_disable : out std_logic := '0');
end;

architecture model of spw_link is
  constant MOST_ORDER_BYTES : natural := 1024;
  constant QUEUE_SIZE : natural := 4096;
  constant UNKNOWN : natural := 1025;
  constant PAUSE : natural := 3;  -- cycles after each word, in which a FIFO's flags can catch up
  type integers is array (natural range <>) of natural;
  signal orders : string(1 to MOST_ORDER_BYTES + 1);
  signal order_bytes, order_count : natural;
begin
  pins : entity work.spw_pins
    generic map (MOST_ORDER_BYTES) port map (d_in, s_in, d_out, s_out, orders, order_bytes, order_count);

  process (clk, order_count)
    variable queue : integers(0 to QUEUE_SIZE - 1);
    variable head, queued, kind, value, rx_pause, tx_pause : natural := 0;
    variable controls : std_logic_vector(3 downto 0) := "0011";  -- disable, AutoStart, LinkStart, read
    variable tick_due, driven : integer := -1;
    variable offering, taking, ticking : boolean := false;

    procedure tell(name : string; number : natural) is
      file pipe : text;
      variable status : file_open_status;
      variable words : line;
    begin
      write(words, "@signal " & name & " " & integer'image(now / 1 us) & " ");
      write(words, integer'image((now - now / 1 us * 1 us) / 1 ns) & " " & integer'image(number));
      file_open(status, pipe, "/dev/stdout", append_mode);
      if status = open_ok then writeline(pipe, words); file_close(pipe); else writeline(output, words); end if;
    end;

    function number_of(bits : std_logic_vector) return natural is
    begin
      if is_x(bits) then return UNKNOWN; else return to_integer(unsigned(bits)); end if;
    end;
  begin
    if order_count'event then
      for i in 1 to order_bytes / 2 loop
        kind := character'pos(orders(2 * i - 1)); value := character'pos(orders(2 * i));
        case kind is
          when 0 | 1 => queue((head + queued) mod QUEUE_SIZE) := 256 * kind + value; queued := queued + 1;
          when 2 => tick_due := value;
          when others => controls := std_logic_vector(to_unsigned(value, 4));
        end case;
      end loop;
    end if;
    if rising_edge(clk) then
      link_start <= controls(1); auto_start <= controls(2); link_disable <= controls(3);
      value := boolean'pos(not is_x(rx_valid)) + 2 * boolean'pos(not is_x(tick_out));
      if value /= driven then driven := value; tell("driven", value); end if;

      if taking and rx_valid = '1' then rx_pause := read_latency + PAUSE; end if;
      if rx_pause = PAUSE and rx_data(8) = '1' then tell("received", number_of("10000000" & rx_data(0)));
      elsif rx_pause = PAUSE then tell("received", number_of(rx_data));
      end if;
      taking := rx_pause = 0 and controls(0) = '1';
      if rx_pause > 0 then rx_pause := rx_pause - 1; end if;
      if taking then rx_ready <= '1'; else rx_ready <= '0'; end if;

      if offering and tx_ready = '1' then head := (head + 1) mod QUEUE_SIZE; queued := queued - 1; tx_pause := PAUSE; end if;
      offering := tx_pause = 0 and queued > 0;
      if tx_pause > 0 then tx_pause := tx_pause - 1; end if;
      if offering then tx_valid <= '1'; tx_data <= std_logic_vector(to_unsigned(queue(head), 9)); else tx_valid <= '0'; end if;

      if tick_out = '1' and not ticking then tell("ticked", number_of(time_out(5 downto 0))); end if;
      ticking := tick_out = '1';
      if tick_due >= 0 then tick_in <= '1'; time_in <= std_logic_vector(to_unsigned(tick_due, 8)); else tick_in <= '0'; end if;
      tick_due := -1;
    end if;
  end process;
end;
