// Prints what the board's UART sends until the firmware ends. It sees only the board's pins.
module bench;
  localparam integer BIT_CYCLES = 50, CYCLE_LIMIT = 20_000_000;

  logic clk = 1'b0;
  logic [7:0] received;
  wire uart, unused_wifi;
  wire [1:0] leds;

  ulx3s board (.clk_25mhz_i(clk), .button_ni(1'b1), .uart_tx_o(uart), .leds_o(leds), .wifi_gpio0_o(unused_wifi));

  initial begin
    for (int cycle = 0; cycle < CYCLE_LIMIT && !leds[0]; cycle++) repeat (2) #1 clk = !clk;
    if (leds != 2'b01) $fatal(1, "the firmware %s", leds[0] ? "failed" : "did not end");
  end

  initial forever begin
    wait (uart);
    @(negedge uart) #BIT_CYCLES;
    repeat (8) #(2 * BIT_CYCLES) received = {uart, received[7:1]};
    #(2 * BIT_CYCLES) if (!uart) $fatal(1, "a byte has no stop bit");
    if (received != "\r") $write("%c", received);
  end
endmodule
