library ieee;
use ieee.std_logic_1164.all;

entity tb is
  generic (variant : string := "ordinary");
end;

architecture bench of tb is
  signal clk : std_logic := '0';
  signal d_to_design, s_to_design, d_from_design, s_from_design : std_logic;
  signal rx_data, tx_data : std_logic_vector(8 downto 0);
  signal time_in, time_out : std_logic_vector(7 downto 0);
  signal rx_valid, rx_ready, tx_valid, tx_ready, tick_in, tick_out, link_start, auto_start, link_disable : std_logic;
begin
  clk <= not clk after 10 ns;

  tester : entity work.spw_link port map (
    d_from_design, s_from_design, d_to_design, s_to_design, clk,
    rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready,
    tick_in, time_in, tick_out, time_out, link_start, auto_start, link_disable);

  design : entity work.codec generic map (clock_mhz => 50, variant => variant) port map (
    clk, d_to_design, s_to_design, d_from_design, s_from_design,
    rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready,
    tick_in, time_in, tick_out, time_out, link_start, auto_start, link_disable);
end;
