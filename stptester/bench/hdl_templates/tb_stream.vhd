-- A test bench for stptester. Put your design in, and add its files to `build` in the bench file.
library ieee;
use ieee.std_logic_1164.all;

entity tb is
end;

architecture bench of tb is
  signal clk : std_logic := '0';
  signal rst : std_logic := '1';
  -- Bit 8 marks the end of a packet: 0x100 is EOP, and 0x101 EEP.
  signal rx_data, tx_data : std_logic_vector(8 downto 0) := (others => '0');
  signal rx_valid, rx_ready, tx_valid, tx_ready : std_logic := '0';
begin
  clk <= not clk after 5 ns;
  rst <= '0' after 100 ns;

  -- For a console, set console_chars, connect console_line, console_length and console_count, and print each
  -- line for the tester with writeline(output, ...), starting with "@console ".
  tester : entity work.spw_stream
    generic map (console_chars => 0)
    port map (
      clk => clk, rst => rst,
      out_data => rx_data, out_valid => rx_valid, out_ready => rx_ready,
      in_data => tx_data, in_valid => tx_valid, in_ready => tx_ready);

  -- design : entity work.my_core port map (
  --   clk => clk, rst => rst,
  --   rx_data => rx_data, rx_valid => rx_valid, rx_ready => rx_ready,
  --   tx_data => tx_data, tx_valid => tx_valid, tx_ready => tx_ready);
end;
