// The AXI read channels, shared by fetch, which goes first, and load. Bursts return in order, so a FIFO says where each
// belongs. A beat is registered and then offered for one cycle, unless a drain has the activation SRAM.
module weft_read_port #(
    parameter integer BUS_BYTES = 16
) (
    input  logic clk_i,
    input  logic clear_i,
    input  logic halt_i,
    output logic idle_o,

    input  logic        fetch_request_i,
    input  logic [31:0] fetch_address_i,
    input  logic [ 7:0] fetch_length_i,
    output logic        fetch_grant_o,

    input  logic        load_request_i,
    input  logic [31:0] load_address_i,
    input  logic [10:0] load_bytes_i,
    input  logic [ 2:0] load_sram_i,
    input  logic [31:0] load_sram_address_i,
    input  logic        load_last_i,
    output logic        load_grant_o,
    output logic        loads_in_flight_o,

    output logic [           31:0] araddr_o,
    output logic [            7:0] arlen_o,
    output logic                   arvalid_o,
    input  logic                   arready_i,
    input  logic [8*BUS_BYTES-1:0] rdata_i,
    input  logic                   rerror_i,
    input  logic                   rlast_i,
    input  logic                   rvalid_i,
    output logic                   rready_o,

    input  logic                   act_taken_i,
    output logic                   blocked_o,
    output logic                   fetch_beat_o,
    output logic                   load_beat_o,
    output logic [8*BUS_BYTES-1:0] beat_data_o,
    output logic                   beat_error_o,
    output logic [            2:0] beat_sram_o,
    output logic [           31:0] beat_address_o,  // where lane 0 would go
    output logic [            7:0] beat_first_o,
    output logic [            7:0] beat_end_o,
    output logic                   retire_o,        // in the cycle of a load's last SRAM write
    output logic                   error_o
);
  localparam integer BEAT_BITS = $clog2(BUS_BYTES);
  localparam integer SRAM_BITS = 22;

  // Addresses

  logic full, address_valid_q;
  logic [4:0] loads_q;
  wire can_ask = (!address_valid_q || arready_i) && !full && !halt_i;
  wire [BEAT_BITS-1:0] first_lane = load_address_i[BEAT_BITS-1:0];
  wire [10:0] last_byte = 11'(first_lane) + load_bytes_i - 11'd1;
  wire unused_sram_address = ^load_sram_address_i[31:SRAM_BITS];

  assign fetch_grant_o = can_ask && fetch_request_i;
  assign load_grant_o = can_ask && !fetch_request_i && load_request_i;
  assign arvalid_o = address_valid_q && !clear_i;  // low from the first edge of a reset
  assign loads_in_flight_o = loads_q != 0;

  always_ff @(posedge clk_i) begin
    address_valid_q <= !clear_i && (fetch_grant_o || load_grant_o || (address_valid_q && !arready_i));
    if (fetch_grant_o) begin
      araddr_o <= fetch_address_i;
      arlen_o  <= fetch_length_i;
    end else if (load_grant_o) begin
      araddr_o <= {load_address_i[31:BEAT_BITS], BEAT_BITS'(0)};
      arlen_o  <= 8'(last_byte >> BEAT_BITS);
    end
  end

  logic burst_valid, burst_is_load, burst_last;
  logic [2:0] burst_sram;
  logic [SRAM_BITS-1:0] burst_address;
  logic [BEAT_BITS-1:0] burst_first_lane, burst_last_lane;
  wire accept = rvalid_i && rready_o;

  weft_fifo #(.WIDTH(5 + SRAM_BITS + 2 * BEAT_BITS), .DEPTH(weft_pkg::BURSTS_IN_FLIGHT)) bursts (
      .clk_i, .clear_i, .push_i(fetch_grant_o || load_grant_o), .full_o(full),
      .data_i({
        !fetch_request_i, load_last_i, load_sram_i, load_sram_address_i[SRAM_BITS-1:0] - SRAM_BITS'(first_lane),
        first_lane, last_byte[BEAT_BITS-1:0]
      }),
      .valid_o(burst_valid), .pop_i(accept && rlast_i), .empty_o(idle_o),
      .head_o({burst_is_load, burst_last, burst_sram, burst_address, burst_first_lane, burst_last_lane})
  );

  // Data

  logic load_valid_q, in_burst_q, last_q;

  assign blocked_o = load_valid_q && act_taken_i && beat_sram_o == weft_pkg::SRAM_ACT;
  assign load_beat_o = load_valid_q && !blocked_o;
  assign rready_o = burst_valid && !blocked_o && !clear_i;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      fetch_beat_o <= 1'b0;
      load_valid_q <= 1'b0;
      in_burst_q <= 1'b0;
      loads_q <= '0;
      retire_o <= 1'b0;
      error_o <= 1'b0;
    end else begin
      fetch_beat_o <= accept && !burst_is_load;
      load_valid_q <= blocked_o || (accept && burst_is_load);
      loads_q <= loads_q + 5'(load_grant_o) - 5'(accept && rlast_i && burst_is_load);
      retire_o <= load_beat_o && last_q && !beat_error_o && !error_o;
      error_o <= load_beat_o && beat_error_o;
      if (accept) in_burst_q <= !rlast_i;
    end
    if (accept) begin
      beat_data_o <= rdata_i;
      beat_error_o <= rerror_i;
      beat_sram_o <= burst_sram;
      beat_address_o <= in_burst_q ? beat_address_o + 32'(BUS_BYTES) : 32'(burst_address);
      beat_first_o <= in_burst_q ? 8'd0 : 8'(burst_first_lane);
      beat_end_o <= rlast_i ? 8'(burst_last_lane) + 8'd1 : 8'(BUS_BYTES);
      last_q <= rlast_i && burst_last;
    end
  end

  `WEFT_ASSERT(burst_within_4_kib, !arvalid_o || 32'(araddr_o[11:0]) + (32'(arlen_o) + 1) * BUS_BYTES <= 4096)
  `WEFT_ASSERT(no_unasked_beat, !(rvalid_i && idle_o))
endmodule
