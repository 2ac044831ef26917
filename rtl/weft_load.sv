// Cuts a load into bursts: one cycle checks a row, then one cycle asks for each of its bursts. It is idle once the last
// is asked for, so the next load overlaps this one's data.
module weft_load #(
    parameter integer BUS_BYTES      = 16,
    parameter integer ACT_KIB        = 2,
    parameter integer WEIGHT_KIB     = 2,
    parameter integer SIDE_KIB       = 1,
    parameter integer PARAM_CHANNELS = 256
) (
    input logic clk_i,
    input logic clear_i,

    input  logic                                               start_i,
    input  logic [weft_pkg::LOAD_BITS-1:weft_pkg::HEADER_BITS] instr_i,
    output logic                                               idle_o,
    output logic [                                        3:0] fault_o,

    input logic [32*weft_pkg::REGIONS-1:0] region_bases_i,
    input logic [32*weft_pkg::REGIONS-1:0] region_sizes_i,

    output logic        request_o,
    output logic [31:0] address_o,
    output logic [10:0] bytes_o,
    output logic [31:0] sram_address_o,
    output logic        last_o,
    input  logic        grant_i
);
  localparam integer BURST_BYTES = weft_pkg::BURST_BEATS * BUS_BYTES;
  localparam integer BURST_BITS = $clog2(BURST_BYTES);
  localparam integer BEAT_BITS = $clog2(BUS_BYTES);

  function automatic [31:0] capacity(input [2:0] sram);
    case (sram)
      weft_pkg::SRAM_ACT: capacity = ACT_KIB * 1024;
      weft_pkg::SRAM_WEIGHT: capacity = WEIGHT_KIB * 1024;
      weft_pkg::SRAM_SIDE: capacity = SIDE_KIB * 1024;
      weft_pkg::SRAM_BIAS, weft_pkg::SRAM_MULTIPLIER: capacity = 4 * PARAM_CHANNELS;
      weft_pkg::SRAM_SHIFT: capacity = PARAM_CHANNELS;
      default: capacity = weft_pkg::TABLE_BYTES;
    endcase
  endfunction

  logic checking_q, last_row_q;
  logic [31:0] base_q, size_q, row_offset_q, plane_offset_q, row_address_q, plane_address_q;
  logic [15:0] rows_q, planes_q;
  logic [22:0] left_q;

  wire [22:0] row_bytes = instr_i[`WEFT_LOAD_BYTES];
  wire [31:0] row_start = base_q + row_offset_q;
  wire [31:0] next_plane_offset = plane_offset_q + instr_i[`WEFT_LOAD_PLANE_STRIDE];
  wire [31:0] next_plane_address = plane_address_q + 32'(instr_i[`WEFT_LOAD_PLANE_PITCH]);
  wire [10:0] to_boundary = 11'(BURST_BYTES) - 11'(address_o[BURST_BITS-1:0]);
  wire row_ends = left_q <= 23'(to_boundary);

  assign bytes_o = row_ends ? left_q[10:0] : to_boundary;
  assign last_o  = row_ends && last_row_q;

  always_ff @(posedge clk_i) begin
    if (clear_i) begin
      idle_o <= 1'b1;
      checking_q <= 1'b0;
      request_o <= 1'b0;
      fault_o <= weft_pkg::FAULT_NONE;
    end else if (start_i) begin
      idle_o <= 1'b0;
      checking_q <= 1'b1;
      base_q <= region_bases_i[32*instr_i[`WEFT_LOAD_REGION]+:32];
      size_q <= region_sizes_i[32*instr_i[`WEFT_LOAD_REGION]+:32];
      row_offset_q <= instr_i[`WEFT_LOAD_OFFSET];
      plane_offset_q <= instr_i[`WEFT_LOAD_OFFSET];
      row_address_q <= 32'(instr_i[`WEFT_LOAD_ADDRESS]);
      plane_address_q <= 32'(instr_i[`WEFT_LOAD_ADDRESS]);
      rows_q <= instr_i[`WEFT_LOAD_ROWS];
      planes_q <= instr_i[`WEFT_LOAD_PLANES];
    end else if (checking_q) begin
      checking_q <= 1'b0;
      if (33'(row_offset_q) + 33'(row_bytes) > 33'(size_q)) begin
        fault_o <= weft_pkg::FAULT_REGION;
      end else if (row_address_q + 32'(row_bytes) > capacity(instr_i[`WEFT_LOAD_SRAM]) ||
                   (instr_i[`WEFT_LOAD_SRAM] == weft_pkg::SRAM_TABLE &&
                    (row_start[BEAT_BITS-1:0] | row_address_q[BEAT_BITS-1:0] | row_bytes[BEAT_BITS-1:0]) != 0)) begin
        fault_o <= weft_pkg::FAULT_SRAM;
      end else begin
        request_o <= 1'b1;
      end

      address_o <= row_start;
      sram_address_o <= row_address_q;
      left_q <= row_bytes;
      last_row_q <= rows_q == 1 && planes_q == 1;
      if (rows_q == 1) begin
        rows_q <= instr_i[`WEFT_LOAD_ROWS];
        planes_q <= planes_q - 16'd1;
        row_offset_q <= next_plane_offset;
        plane_offset_q <= next_plane_offset;
        row_address_q <= next_plane_address;
        plane_address_q <= next_plane_address;
      end else begin
        rows_q <= rows_q - 16'd1;
        row_offset_q <= row_offset_q + instr_i[`WEFT_LOAD_ROW_STRIDE];
        row_address_q <= row_address_q + 32'(instr_i[`WEFT_LOAD_ROW_PITCH]);
      end
    end else if (grant_i) begin
      address_o <= address_o + 32'(to_boundary);
      sram_address_o <= sram_address_o + 32'(to_boundary);
      left_q <= left_q - 23'(to_boundary);
      request_o <= !row_ends;
      checking_q <= row_ends && !last_row_q;
      idle_o <= last_o;
    end
  end
endmodule
