-- A small SpaceWire codec on one clock of 100 MHz. It takes up to 25 Mbit/s, and sends at that rate once running.
-- It passes over time-codes.
library ieee;
use ieee.std_logic_1164.all;

entity codec is
  port (
    clk          : in  std_logic;
    d_in, s_in   : in  std_logic;
    d_out, s_out : out std_logic;
    rx_data      : out std_logic_vector(8 downto 0);
    rx_valid     : out std_logic := '0';
    rx_ready     : in  std_logic;
    tx_data      : in  std_logic_vector(8 downto 0);
    tx_valid     : in  std_logic;
    tx_ready     : out std_logic := '0');
end;

architecture rtl of codec is
  subtype word is std_logic_vector(8 downto 0);
  subtype control_code is std_logic_vector(1 downto 0);
  -- In the order in which they are sent, from the right.
  constant FCT : control_code := "00";
  constant EEP : control_code := "01";
  constant EOP : control_code := "10";
  constant ESC : control_code := "11";
  constant SILENCE : natural := 85;
  type link_state is (error_reset, error_wait, started, connecting, run);
  signal state : link_state := error_reset;
  signal d, s, d_old, s_old, d_sent, s_sent : std_logic := '0';
  signal got_null, got_fct, got_word, sent_fct, failed : boolean := false;
  signal received : word;
  signal has_room : boolean;
begin
  d_out <= d_sent; s_out <= s_sent;

  exchange : process (clk)
    variable timer : natural range 0 to 1280 := 0;
    procedure enter(following : link_state) is begin state <= following; timer := 0; end;
  begin
    if rising_edge(clk) then
      if state /= run then timer := timer + 1; end if;
      if state = error_reset then
        if timer = 640 then enter(error_wait); end if;
      elsif failed or (got_word and state /= run) or (got_fct and state < connecting) then enter(error_reset);
      elsif state = started and got_null then enter(connecting);
      elsif state = connecting and got_fct then enter(run);
      elsif timer = 1280 and state = error_wait then enter(started);
      elsif timer = 1280 then enter(error_reset);
      end if;
    end if;
  end process;

  receiver : process (clk)
    variable bits : std_logic_vector(7 downto 0);
    variable count : natural range 0 to 10;
    variable quiet : natural range 0 to SILENCE;
    variable parity : std_logic;
    variable active, control, escaped, holding : boolean;

    -- A character counts once the next parity bit has vouched for it.
    procedure accept_held is
      constant code : control_code := bits(7 downto 6);
    begin
      if escaped then
        failed <= control and code /= FCT; escaped := false;
      elsif not control then got_word <= true; received <= '0' & bits;
      elsif code = ESC then escaped := true;
      elsif code = FCT then got_fct <= true;
      else got_word <= true; received <= "10000000" & code(0);
      end if;
    end;
  begin
    if rising_edge(clk) then
      d <= d_in; s <= s_in; d_old <= d; s_old <= s;
      got_fct <= false; got_word <= false; failed <= false;
      if state = error_reset then
        bits := x"00"; count := 0; quiet := 0; parity := '0';
        active := false; escaped := false; holding := false; got_null <= false;
      elsif d = d_old and s = s_old then
        if quiet = SILENCE then failed <= true; elsif active then quiet := quiet + 1; end if;
      elsif not got_null then
        active := true; quiet := 0; bits := d & bits(7 downto 1);
        got_null <= bits(7 downto 1) = "0010111";
      else
        quiet := 0; parity := parity xor d; count := count + 1;
        if count = 2 then
          if parity = '0' then failed <= true; elsif holding then accept_held; end if;
          control := d = '1'; parity := '0';
        elsif count > 2 then
          bits := d & bits(7 downto 1);
          if count = 10 or (control and count = 4) then count := 0; holding := true; end if;
        end if;
      end if;
    end if;
  end process;

  receive_buffer : process (clk)
    type words is array (0 to 63) of word;
    variable fifo : words;
    variable head, stored, granted : natural range 0 to 64 := 0;
    variable offering, in_packet : boolean := false;
    procedure store(item : word) is
    begin
      fifo((head + stored) mod 64) := item; stored := stored + 1; in_packet := item(8) = '0';
    end;
  begin
    if rising_edge(clk) then
      if offering and rx_ready = '1' then head := (head + 1) mod 64; stored := stored - 1; end if;
      if sent_fct then granted := granted + 8; end if;
      if state = error_reset then
        granted := 0;
        if in_packet then store('1' & x"01"); end if;
      elsif got_word and state = run then
        granted := granted - 1; store(received);
      end if;
      offering := stored > 0; has_room <= stored + granted <= 48;
      if offering then rx_valid <= '1'; rx_data <= fifo(head); else rx_valid <= '0'; end if;
    end if;
  end process;

  transmitter : process (clk)
    variable bits : std_logic_vector(9 downto 0);
    variable left, pause : natural range 0 to 10;
    variable credit : natural range 0 to 56;
    variable parity : std_logic;
    variable in_null : boolean;
    procedure load(flag : std_logic; value : std_logic_vector(7 downto 0)) is
    begin
      bits := value & flag & not (parity xor flag); parity := '0';
      for i in value'range loop parity := parity xor value(i); end loop;
      if flag = '1' then left := 4; else left := 10; end if;
    end;
    procedure load(code : control_code) is begin load('1', "000000" & code); end;
  begin
    if rising_edge(clk) then
      tx_ready <= '0'; sent_fct <= false;
      if got_fct and state >= connecting then credit := credit + 8; end if;
      if state < started then
        s_sent <= '0'; d_sent <= d_sent and s_sent;
        credit := 0; pause := 0; parity := '0'; load(ESC); in_null := true;
      elsif pause > 0 then
        pause := pause - 1;
      else
        if left > 0 then null;
        elsif in_null then load(FCT); in_null := false;
        elsif state >= connecting and has_room then load(FCT); sent_fct <= true;
        elsif state = run and tx_valid = '1' and credit > 0 then
          credit := credit - 1; tx_ready <= '1';
          if tx_data(8) = '0' then load('0', tx_data(7 downto 0));
          elsif tx_data(0) = '0' then load(EOP);
          else load(EEP);
          end if;
        else load(ESC); in_null := true;
        end if;
        if bits(0) = d_sent then s_sent <= not s_sent; else d_sent <= bits(0); end if;
        bits := '0' & bits(9 downto 1); left := left - 1;
        if state = run then pause := 3; else pause := 9; end if;
      end if;
    end if;
  end process;
end;
