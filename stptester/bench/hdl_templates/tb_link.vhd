-- A test bench for stptester's SpaceWire link suite. Put your codec in, and add its files to `build` in the bench file.
-- Only the four pins are needed. Name each part of the host side that you wire up in `connected`, in the bench file.
library ieee;
use ieee.std_logic_1164.all;

entity tb is
end;

architecture bench of tb is
  signal clk : std_logic := '0';
  signal rst : std_logic := '1';
  signal d_to_design, s_to_design, d_from_design, s_from_design : std_logic := '0';

  -- "data". A word passes at a rising edge with valid and ready high. EOP is 0x100, and EEP 0x101.
  -- For FIFOs:  rx_valid <= not empty;  read <= rx_valid and rx_ready;  tx_ready <= not full;  write <= tx_valid and tx_ready;
  signal rx_data, tx_data : std_logic_vector(8 downto 0);
  signal rx_valid, rx_ready, tx_valid, tx_ready : std_logic;

  -- "ticks". A tick is high for one cycle. The time is in bits 5 to 0; tick_in asks the codec to send time_in.
  signal tick_in, tick_out : std_logic;
  signal time_in, time_out : std_logic_vector(7 downto 0);

  -- "link-start", "auto-start" and "disable". Unless they are named, link_start stays high and the others low.
  signal link_start, auto_start, link_disable : std_logic;
begin
  clk <= not clk after 10 ns;  -- 50 MHz. The codec must be told the same, since its timers depend on it.
  rst <= '0' after 200 ns;

  tester : entity work.spw_link
    generic map (read_latency => 0)  -- 1 for a FIFO that shows its word in the cycle after the read
    port map (
      d_in => d_from_design, s_in => s_from_design, d_out => d_to_design, s_out => s_to_design,
      clk => clk,  -- the clock of the codec's host side
      rx_data => rx_data, rx_valid => rx_valid, rx_ready => rx_ready,
      tx_data => tx_data, tx_valid => tx_valid, tx_ready => tx_ready,
      tick_in => tick_in, time_in => time_in, tick_out => tick_out, time_out => time_out,
      link_start => link_start, auto_start => auto_start, link_disable => link_disable);

  -- design : entity work.my_codec port map (
  --   clk => clk, rst => rst,
  --   d_in => d_to_design, s_in => s_to_design, d_out => d_from_design, s_out => s_from_design,
  --   rx_data => rx_data, rx_valid => rx_valid, rx_ready => rx_ready,
  --   tx_data => tx_data, tx_valid => tx_valid, tx_ready => tx_ready,
  --   tick_in => tick_in, time_in => time_in, tick_out => tick_out, time_out => time_out,
  --   link_start => link_start, auto_start => auto_start, link_disable => link_disable);
end;
