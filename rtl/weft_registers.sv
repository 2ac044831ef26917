// The AXI4-Lite registers. A write takes effect at its handshake. The program's registers ignore writes while the core
// is busy, and an unmapped address reads as 0.
module weft_registers #(
    parameter [32*weft_pkg::PARAMETER_COUNT-1:0] PARAMETERS = '0
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic [11:2] awaddr_i,
    input  logic        awvalid_i,
    input  logic [31:0] wdata_i,
    input  logic [ 3:0] wstrb_i,
    input  logic        wvalid_i,
    output logic        write_ready_o,  // both AWREADY and WREADY
    output logic        bvalid_o,
    input  logic        bready_i,
    input  logic [11:2] araddr_i,
    input  logic        arvalid_i,
    output logic        arready_o,
    output logic [31:0] rdata_o,
    output logic        rvalid_o,
    input  logic        rready_i,

    output logic        start_o,
    output logic        abandon_o,
    output logic [ 1:0] acknowledge_o,  // fault, done
    input  logic        busy_i,
    input  logic        done_i,
    input  logic        faulted_i,
    input  logic [ 3:0] fault_cause_i,
    input  logic [23:0] fault_index_i,
    input  logic [31:0] counter_word_i,  // for the address of the cycle before

    output logic [                    25:0] program_base_o,   // in instructions
    output logic [                    23:0] program_count_o,
    output logic [   weft_pkg::REGIONS-1:0] region_writable_o,
    output logic [32*weft_pkg::REGIONS-1:0] region_bases_o,
    output logic [32*weft_pkg::REGIONS-1:0] region_sizes_o
);
  function automatic [31:0] written(input [31:0] old);
    logic [31:0] mask;
    mask = {{8{wstrb_i[3]}}, {8{wstrb_i[2]}}, {8{wstrb_i[1]}}, {8{wstrb_i[0]}}};
    written = (old & ~mask) | (wdata_i & mask);
  endfunction

  function automatic [31:0] contents(input [11:0] address);
    contents = counter_word_i;
    case (address)
      weft_pkg::REG_ID: contents = weft_pkg::ID;
      weft_pkg::REG_VERSION: contents = weft_pkg::ISA_VERSION;
      weft_pkg::REG_STATUS:
      contents = 32'(busy_i) << weft_pkg::STATUS_BUSY | 32'(done_i) << weft_pkg::STATUS_DONE |
          32'(faulted_i) << weft_pkg::STATUS_FAULT;
      weft_pkg::REG_FAULT_CAUSE: contents = 32'(fault_cause_i);
      weft_pkg::REG_FAULT_INDEX: contents = 32'(fault_index_i);
      weft_pkg::REG_PROGRAM_BASE: contents = {program_base_o, 6'd0};
      weft_pkg::REG_PROGRAM_COUNT: contents = 32'(program_count_o);
      weft_pkg::REG_REGION_WRITABLE: contents = 32'(region_writable_o);
      default: begin
        if (in_block(address, weft_pkg::REG_REGION_BASE)) contents = region_bases_o[32*address[5:2]+:32];
        if (in_block(address, weft_pkg::REG_REGION_SIZE)) contents = region_sizes_o[32*address[5:2]+:32];
        if (in_block(address, weft_pkg::REG_PARAMETERS) && 32'(address[5:2]) < weft_pkg::PARAMETER_COUNT) begin
          contents = PARAMETERS[32*address[4:2]+:32];
        end
      end
    endcase
  endfunction

  // Arrays of registers fill aligned blocks of 16 words.
  function automatic in_block(input [11:0] address, input [11:0] base);
    in_block = (address & 12'hfc0) == base;
  endfunction

  wire [11:0] write_address = {awaddr_i, 2'b00};
  wire command = write_ready_o && wstrb_i[0] && write_address == weft_pkg::REG_CONTROL;
  assign abandon_o = command && wdata_i[weft_pkg::CONTROL_RESET];
  assign start_o = command && wdata_i[weft_pkg::CONTROL_START] && !abandon_o && !busy_i;
  assign acknowledge_o = write_ready_o && wstrb_i[0] && write_address == weft_pkg::REG_STATUS ?
      {wdata_i[weft_pkg::STATUS_FAULT], wdata_i[weft_pkg::STATUS_DONE]} : 2'b00;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      program_base_o <= '0;
      program_count_o <= '0;
      region_writable_o <= '0;
      region_bases_o <= '0;
      region_sizes_o <= '0;
    end else if (write_ready_o && !busy_i) begin
      if (write_address == weft_pkg::REG_PROGRAM_BASE) program_base_o <= 26'(written({program_base_o, 6'd0}) >> 6);
      if (write_address == weft_pkg::REG_PROGRAM_COUNT) program_count_o <= 24'(written(32'(program_count_o)));
      if (write_address == weft_pkg::REG_REGION_WRITABLE) region_writable_o <= 16'(written(32'(region_writable_o)));
      for (int unsigned r = 0; r < weft_pkg::REGIONS; r = r + 1) begin
        if (write_address == weft_pkg::REG_REGION_BASE + 12'(4 * r)) begin
          region_bases_o[32*r+:32] <= written(region_bases_o[32*r+:32]);
        end
        if (write_address == weft_pkg::REG_REGION_SIZE + 12'(4 * r)) begin
          region_sizes_o[32*r+:32] <= written(region_sizes_o[32*r+:32]);
        end
      end
    end
  end

  // Each ready rises for one cycle after its valids, which AXI holds until then.
  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      write_ready_o <= 1'b0;
      bvalid_o <= 1'b0;
      arready_o <= 1'b0;
      rvalid_o <= 1'b0;
    end else begin
      write_ready_o <= awvalid_i && wvalid_i && !write_ready_o && !bvalid_o;
      bvalid_o <= write_ready_o || (bvalid_o && !bready_i);
      arready_o <= arvalid_i && !arready_o && !rvalid_o;
      rvalid_o <= arready_o || (rvalid_o && !rready_i);
    end
    if (arready_o) rdata_o <= contents({araddr_i, 2'b00});
  end
endmodule
