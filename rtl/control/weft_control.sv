// Starts and ends programs. On a fault or a soft reset it halts the units, waits for the bursts in flight and only then
// clears them, so the bus never sees half a burst. The units stay cleared until the next start, and their clock stops.
`default_nettype none

module weft_control (
    input  wire clk_i,
    input  wire rst_ni,
    output wire irq_o,

    input wire                             writing_i,      // to any register, which may be a start
    input wire                             start_i,
    input wire                             abandon_i,
    input wire [                      1:0] acknowledge_i,  // fault, done
    input wire [                      1:0] irq_enable_i,   // fault, done
    input wire [ weft_pkg::INDEX_BITS-1:0] program_count_i,
    input wire [weft_pkg::QUEUE_COUNT-1:0] retire_i,
    input wire                             bus_idle_i,

    // Faults, of which the first listed is reported, and among units that of the lowest queue
    input wire                                                  read_error_i,
    input wire [                      weft_pkg::INDEX_BITS-1:0] read_index_i,
    input wire                                                  write_error_i,
    input wire [                      weft_pkg::INDEX_BITS-1:0] write_index_i,
    input wire [weft_pkg::FAULT_BITS*weft_pkg::QUEUE_COUNT-1:0] unit_faults_i,
    input wire [weft_pkg::INDEX_BITS*weft_pkg::QUEUE_COUNT-1:0] unit_indexes_i,
    input wire [                      weft_pkg::FAULT_BITS-1:0] dispatch_fault_i,
    input wire [                      weft_pkg::INDEX_BITS-1:0] dispatch_index_i,

    output logic                            busy_o,
    output logic                            done_o,
    output logic                            faulted_o,
    output logic [weft_pkg::FAULT_BITS-1:0] fault_cause_o,
    output logic [weft_pkg::INDEX_BITS-1:0] fault_index_o,
    output logic                            halt_o,
    output wire                             clear_o,
    output wire                             awake_o         // the units need their clock
);
  localparam integer QUEUES = weft_pkg::QUEUE_COUNT;
  localparam integer FAULT_BITS = weft_pkg::FAULT_BITS;
  localparam integer INDEX_BITS = weft_pkg::INDEX_BITS;

  logic [INDEX_BITS-1:0] unretired_q;

  // After a run or a reset the units get a few edges more, for the clear to reach their last stages.
  logic [3:0] settling_q;

  wire any_fault = read_error_i || write_error_i || unit_faults_i != 0 || dispatch_fault_i != weft_pkg::FAULT_NONE;

  assign irq_o   = ({faulted_o, done_o} & irq_enable_i) != 0;
  assign clear_o = !busy_o;
  assign awake_o = busy_o || settling_q != 0 || writing_i;

  function automatic [3:0] ones_in(input [QUEUES-1:0] bits);
    ones_in = '0;
    for (int unsigned q = 0; q < QUEUES; q = q + 1) ones_in = ones_in + 4'(bits[q]);
  endfunction

  always_ff @(posedge clk_i) begin
    settling_q <= {settling_q[2:0], busy_o || !rst_ni};
    if (acknowledge_i[0]) done_o <= 1'b0;
    if (acknowledge_i[1]) faulted_o <= 1'b0;

    if (!rst_ni || start_i || abandon_i) begin
      busy_o <= rst_ni && (start_i || busy_o);
      halt_o <= !(rst_ni && start_i);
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
      {fault_cause_o, fault_index_o} <= {dispatch_fault_i, dispatch_index_i};
      for (int q = QUEUES - 1; q >= 0; q = q - 1) begin
        if (unit_faults_i[FAULT_BITS*q+:FAULT_BITS] != weft_pkg::FAULT_NONE) begin
          fault_cause_o <= unit_faults_i[FAULT_BITS*q+:FAULT_BITS];
          fault_index_o <= unit_indexes_i[INDEX_BITS*q+:INDEX_BITS];
        end
      end
      if (write_error_i) {fault_cause_o, fault_index_o} <= {weft_pkg::FAULT_WRITE_ERROR, write_index_i};
      if (read_error_i) {fault_cause_o, fault_index_o} <= {weft_pkg::FAULT_READ_ERROR, read_index_i};
    end else if (unretired_q == 0) begin
      busy_o <= 1'b0;
      halt_o <= 1'b1;
      done_o <= 1'b1;
    end else if (retire_i != 0) begin
      unretired_q <= unretired_q - INDEX_BITS'(ones_in(retire_i));
    end
  end
endmodule

`default_nettype wire
