library ieee;
use ieee.std_logic_1164.all;

entity tb_pins is
end;

architecture bench of tb_pins is
  signal clk : std_logic := '0';
  signal d_in, s_in, d_out, s_out : std_logic;
  signal rx_data, tx_data : std_logic_vector(8 downto 0);
  signal rx_valid, rx_ready, tx_valid, tx_ready : std_logic;
begin
  clk <= not clk after 5 ns;

  tester : entity work.spw_pins port map (d_in => d_out, s_in => s_out, d_out => d_in, s_out => s_in);

  link : entity work.codec
    port map (clk, d_in, s_in, d_out, s_out, rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready);

  design : entity work.rmap_target port map (clk, rx_data, rx_valid, rx_ready, tx_data, tx_valid, tx_ready);
end;
