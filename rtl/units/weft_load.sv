// The load unit cuts a load into bursts: one cycle checks a row, then one cycle asks for each of its bursts. It is idle
// once the last is asked for, so the next load overlaps this one's data, which the read port delivers.
`default_nettype none

module weft_load #(
    parameter integer BUS_BYTES      = 16,
    parameter integer ADDRESS_BITS   = 32,
    parameter integer ACT_BYTES      = 2048,
    parameter integer WEIGHT_BYTES   = 2048,
    parameter integer ACC_BYTES      = 1024,
    parameter integer SIDE_BYTES     = 1024,
    parameter integer PARAM_CHANNELS = 256
) (
    input  wire clk_i,
    input  wire clear_i,
    output wire moving_o,  // it needs its clock, which it shares with the read port

    input  wire                            start_i,
    input  weft_load_t                     instr_i,
    input  wire [weft_pkg::INDEX_BITS-1:0] index_i,
    output weft_status_t                   status_o,

    input wire [ADDRESS_BITS*weft_pkg::REGIONS-1:0] region_bases_i,
    input wire [          32*weft_pkg::REGIONS-1:0] region_sizes_i,

    output logic                    request_o,
    output logic [ADDRESS_BITS-1:0] address_o,
    output weft_burst_t             burst_o,
    input  wire                     grant_i,

    // What the read port does with the bursts
    input wire in_flight_i,
    input wire delivers_i,
    input wire blocked_i,
    input wire retire_i
);
  localparam integer BURST_BYTES = weft_pkg::BURST_BEATS * BUS_BYTES;
  localparam integer BURST_BITS = $clog2(BURST_BYTES);
  localparam integer BEAT_BITS = $clog2(BUS_BYTES);

  logic idle_q;

  assign moving_o = start_i || !idle_q;

  function automatic [31:0] capacity(input [weft_pkg::SRAM_BITS-1:0] sram);
    case (sram)
      weft_pkg::SRAM_ACT: capacity = ACT_BYTES;
      weft_pkg::SRAM_WEIGHT: capacity = WEIGHT_BYTES;
      weft_pkg::SRAM_SIDE: capacity = SIDE_BYTES;
      weft_pkg::SRAM_BIAS, weft_pkg::SRAM_MULTIPLIER: capacity = 4 * PARAM_CHANNELS;
      weft_pkg::SRAM_SHIFT: capacity = PARAM_CHANNELS;
      weft_pkg::SRAM_ACC: capacity = ACC_BYTES;
      weft_pkg::SRAM_BODY: capacity = weft_pkg::BODY_STEPS * weft_pkg::STEP_BYTES;
      default: capacity = weft_pkg::TABLE_BYTES;
    endcase
  endfunction

  logic checking_q, last_row_q;
  logic [weft_pkg::FAULT_BITS-1:0] fault_q;
  logic [ADDRESS_BITS-1:0] base_q;
  logic [31:0] size_q, row_offset_q, plane_offset_q, row_address_q, plane_address_q;
  logic [15:0] rows_q, planes_q;
  logic [22:0] left_q;
  logic [21:0] sram_address_q;

  wire [ADDRESS_BITS-1:0] row_start = base_q + ADDRESS_BITS'(row_offset_q);
  wire [31:0] next_plane_offset = plane_offset_q + instr_i.plane_stride;
  wire [31:0] next_plane_address = plane_address_q + 32'(instr_i.plane_pitch);
  wire [10:0] to_boundary = 11'(BURST_BYTES) - 11'(address_o[BURST_BITS-1:0]);
  wire row_ends = left_q <= 23'(to_boundary);
  wire on_beats = (row_start[BEAT_BITS-1:0] | row_address_q[BEAT_BITS-1:0] | BEAT_BITS'(instr_i.bytes)) == 0;
  wire on_words = (row_address_q[1:0] | instr_i.bytes[1:0]) == 0;
  wire aligned = instr_i.sram == weft_pkg::SRAM_ACC ? on_words :
      on_beats || (instr_i.sram != weft_pkg::SRAM_TABLE && instr_i.sram != weft_pkg::SRAM_BODY);

  assign burst_o.last = row_ends && last_row_q;
  assign burst_o.sram = instr_i.sram;
  assign burst_o.sram_address = sram_address_q;
  assign burst_o.bytes = row_ends ? left_q[10:0] : to_boundary;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      idle_q <= 1'b1;
      checking_q <= 1'b0;
      request_o <= 1'b0;
      fault_q <= weft_pkg::FAULT_NONE;
    end else if (start_i) begin
      idle_q <= 1'b0;
      checking_q <= 1'b1;
      base_q <= region_bases_i[ADDRESS_BITS*instr_i.region+:ADDRESS_BITS];
      size_q <= region_sizes_i[32*instr_i.region+:32];
      row_offset_q <= instr_i.offset;
      plane_offset_q <= instr_i.offset;
      row_address_q <= 32'(instr_i.address);
      plane_address_q <= 32'(instr_i.address);
      rows_q <= instr_i.rows;
      planes_q <= instr_i.planes;
    end else if (checking_q) begin
      checking_q <= 1'b0;
      if (33'(row_offset_q) + 33'(instr_i.bytes) > 33'(size_q)) begin
        fault_q <= weft_pkg::FAULT_REGION;
      end else if (row_address_q + 32'(instr_i.bytes) > capacity(instr_i.sram) || !aligned) begin
        fault_q <= weft_pkg::FAULT_SRAM;
      end else begin
        request_o <= 1'b1;
      end

      address_o <= row_start;
      sram_address_q <= row_address_q[21:0];
      left_q <= instr_i.bytes;
      last_row_q <= rows_q == 1 && planes_q == 1;
      if (rows_q == 1) begin
        rows_q <= instr_i.rows;
        planes_q <= planes_q - 16'd1;
        row_offset_q <= next_plane_offset;
        plane_offset_q <= next_plane_offset;
        row_address_q <= next_plane_address;
        plane_address_q <= next_plane_address;
      end else begin
        rows_q <= rows_q - 16'd1;
        row_offset_q <= row_offset_q + instr_i.row_stride;
        row_address_q <= row_address_q + 32'(instr_i.row_pitch);
      end
    end else if (grant_i) begin
      address_o <= address_o + ADDRESS_BITS'(to_boundary);
      sram_address_q <= sram_address_q + 22'(to_boundary);
      left_q <= left_q - 23'(to_boundary);
      request_o <= !row_ends;
      checking_q <= row_ends && !last_row_q;
      idle_q <= row_ends && last_row_q;
    end
  end

  assign status_o.idle = idle_q;
  assign status_o.retire = retire_i;
  assign status_o.state =
      delivers_i ? weft_pkg::STATE_RUN :
      blocked_i ? weft_pkg::STATE_CONFLICT :
      in_flight_i || request_o ? weft_pkg::STATE_MEMORY :
      idle_q ? weft_pkg::STATE_IDLE : weft_pkg::STATE_PIPELINE;
  assign status_o.fault = fault_q;
  assign status_o.fault_index = index_i;

  `WEFT_ASSERT(starts_when_idle, !start_i || idle_q)
  `WEFT_ASSERT(granted_only_on_request, !grant_i || request_o)
  `WEFT_ASSERT(no_empty_burst, !request_o || left_q != 0)
endmodule

`default_nettype wire
