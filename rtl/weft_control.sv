// Starts and ends programs. On a fault or a soft reset it halts the units, waits for the bursts in flight and only then
// clears them, so the bus never sees half a burst. The units stay cleared until the next start.
module weft_control (
    input  logic clk_i,
    input  logic rst_ni,
    output logic irq_o,

    input logic        start_i,
    input logic        abandon_i,
    input logic [ 1:0] acknowledge_i,    // fault, done
    input logic [23:0] program_count_i,
    input logic [ 2:0] retire_i,
    input logic        bus_idle_i,

    input logic [ 3:0] dispatch_fault_i,
    input logic [23:0] dispatch_index_i,
    input logic [ 3:0] load_fault_i,
    input logic [23:0] load_index_i,
    input logic [ 3:0] compute_fault_i,
    input logic [23:0] compute_index_i,
    input logic [ 3:0] drain_fault_i,
    input logic [23:0] drain_index_i,
    input logic        read_error_i,
    input logic [23:0] read_index_i,
    input logic        write_error_i,
    input logic [23:0] write_index_i,

    output logic        busy_o,
    output logic        done_o,
    output logic        faulted_o,
    output logic [ 3:0] fault_cause_o,
    output logic [23:0] fault_index_o,
    output logic        halt_o,
    output logic        clear_o
);
  logic [23:0] unretired_q;

  wire any_fault = (dispatch_fault_i | load_fault_i | compute_fault_i | drain_fault_i) != weft_pkg::FAULT_NONE ||
      read_error_i || write_error_i;

  assign irq_o   = done_o || faulted_o;
  assign clear_o = !busy_o;

  always_ff @(posedge clk_i) begin
    if (acknowledge_i[0]) done_o <= 1'b0;
    if (acknowledge_i[1]) faulted_o <= 1'b0;

    if (!rst_ni || start_i || abandon_i) begin
      busy_o <= rst_ni && (start_i || busy_o);
      halt_o <= !start_i;
      done_o <= 1'b0;
      faulted_o <= 1'b0;
      fault_cause_o <= weft_pkg::FAULT_NONE;
      fault_index_o <= '0;
      unretired_q <= program_count_i;
    end else if (halt_o) begin
      if (busy_o && bus_idle_i) begin
        busy_o <= 1'b0;
        faulted_o <= fault_cause_o != weft_pkg::FAULT_NONE;
      end
    end else if (any_fault) begin
      halt_o <= 1'b1;
      if (read_error_i) {fault_cause_o, fault_index_o} <= {weft_pkg::FAULT_READ_ERROR, read_index_i};
      else if (write_error_i) {fault_cause_o, fault_index_o} <= {weft_pkg::FAULT_WRITE_ERROR, write_index_i};
      else if (load_fault_i != 0) {fault_cause_o, fault_index_o} <= {load_fault_i, load_index_i};
      else if (compute_fault_i != 0) {fault_cause_o, fault_index_o} <= {compute_fault_i, compute_index_i};
      else if (drain_fault_i != 0) {fault_cause_o, fault_index_o} <= {drain_fault_i, drain_index_i};
      else {fault_cause_o, fault_index_o} <= {dispatch_fault_i, dispatch_index_i};
    end else if (unretired_q == 0) begin
      busy_o <= 1'b0;
      halt_o <= 1'b1;
      done_o <= 1'b1;
    end else begin
      unretired_q <= unretired_q - 24'(retire_i[0]) - 24'(retire_i[1]) - 24'(retire_i[2]);
    end
  end
endmodule
