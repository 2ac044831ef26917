// The AXI4-Lite registers. A write takes effect at its handshake. The program's registers ignore writes while the core
// is busy, and an unmapped address reads as 0.
`default_nettype none

module weft_registers #(
    parameter integer                            ADDRESS_BITS = 32,
    parameter [32*weft_pkg::PARAMETER_COUNT-1:0] PARAMETERS   = '0
) (
    input wire clk_i,
    input wire rst_ni,

    input  wire  [11:2] awaddr_i,
    input  wire         awvalid_i,
    input  wire  [31:0] wdata_i,
    input  wire  [ 3:0] wstrb_i,
    input  wire         wvalid_i,
    output logic        write_ready_o,  // both AWREADY and WREADY
    output logic        bvalid_o,
    input  wire         bready_i,
    input  wire  [11:2] araddr_i,
    input  wire         arvalid_i,
    output logic        arready_o,
    output logic [31:0] rdata_o,
    output logic        rvalid_o,
    input  wire         rready_i,

    output wire                             start_o,
    output wire                             abandon_o,
    output wire  [                     1:0] acknowledge_o,  // fault, done
    output logic [                     1:0] irq_enable_o,   // fault, done
    input  wire                             busy_i,
    input  wire                             done_i,
    input  wire                             faulted_i,
    input  wire  [weft_pkg::FAULT_BITS-1:0] fault_cause_i,
    input  wire  [weft_pkg::INDEX_BITS-1:0] fault_index_i,
    input  wire  [                    31:0] counter_word_i, // for the address of the cycle before

    output logic [                  ADDRESS_BITS-1:6] program_base_o,
    output logic [          weft_pkg::INDEX_BITS-1:0] program_count_o,
    output logic [             weft_pkg::REGIONS-1:0] region_writable_o,
    output logic [ADDRESS_BITS*weft_pkg::REGIONS-1:0] region_bases_o,
    output logic [          32*weft_pkg::REGIONS-1:0] region_sizes_o,
    output logic [                               3:0] read_cache_o,
    output logic [                               3:0] write_cache_o,
    output logic [                               2:0] read_prot_o,
    output logic [                               2:0] write_prot_o
);
  localparam integer REGIONS = weft_pkg::REGIONS;

  // Arrays of registers fill aligned blocks of 16 words.
  function automatic in_block(input [11:0] address, input [11:0] base);
    in_block = (address & 12'hfc0) == base;
  endfunction

  wire [63:0] program_base = 64'({program_base_o, 6'd0});
  wire [31:0] irq_enable = 32'(irq_enable_o[0]) << weft_pkg::IRQ_ENABLE_DONE |
      32'(irq_enable_o[1]) << weft_pkg::IRQ_ENABLE_FAULT;
  wire [31:0] bus_attributes =
      32'(read_cache_o) << weft_pkg::BUS_ATTRIBUTES_READ_CACHE | 32'(read_prot_o) << weft_pkg::BUS_ATTRIBUTES_READ_PROT |
      32'(write_cache_o) << weft_pkg::BUS_ATTRIBUTES_WRITE_CACHE |
      32'(write_prot_o) << weft_pkg::BUS_ATTRIBUTES_WRITE_PROT;

  // Reads

  function automatic [31:0] contents(input [11:0] address);
    logic [63:0] base;
    base = 64'(region_bases_o[ADDRESS_BITS*address[5:2]+:ADDRESS_BITS]);
    contents = counter_word_i;
    case (address)
      weft_pkg::REG_ID: contents = weft_pkg::ID;
      weft_pkg::REG_VERSION: contents = weft_pkg::ISA_VERSION;
      weft_pkg::REG_STATUS:
      contents = 32'(busy_i) << weft_pkg::STATUS_BUSY | 32'(done_i) << weft_pkg::STATUS_DONE |
          32'(faulted_i) << weft_pkg::STATUS_FAULT;
      weft_pkg::REG_FAULT_CAUSE: contents = 32'(fault_cause_i);
      weft_pkg::REG_FAULT_INDEX: contents = 32'(fault_index_i);
      weft_pkg::REG_PROGRAM_BASE: contents = program_base[31:0];
      weft_pkg::REG_PROGRAM_BASE_HIGH: contents = program_base[63:32];
      weft_pkg::REG_PROGRAM_COUNT: contents = 32'(program_count_o);
      weft_pkg::REG_REGION_WRITABLE: contents = 32'(region_writable_o);
      weft_pkg::REG_IRQ_ENABLE: contents = irq_enable;
      weft_pkg::REG_BUS_ATTRIBUTES: contents = bus_attributes;
      default: begin
        if (in_block(address, weft_pkg::REG_REGION_BASE)) contents = base[31:0];
        if (in_block(address, weft_pkg::REG_REGION_BASE_HIGH)) contents = base[63:32];
        if (in_block(address, weft_pkg::REG_REGION_SIZE)) contents = region_sizes_o[32*address[5:2]+:32];
        if (in_block(address, weft_pkg::REG_PARAMETERS)) contents = 32'(PARAMETERS >> 32 * address[5:2]);
      end
    endcase
  endfunction

  // Writes

  wire [11:0] write_address = {awaddr_i, 2'b00};
  wire writes_byte_0 = write_ready_o && wstrb_i[0];
  wire command = writes_byte_0 && write_address == weft_pkg::REG_CONTROL;

  assign abandon_o = command && wdata_i[weft_pkg::CONTROL_RESET];
  assign start_o = command && wdata_i[weft_pkg::CONTROL_START] && !abandon_o && !busy_i;
  assign acknowledge_o = writes_byte_0 && write_address == weft_pkg::REG_STATUS ?
      {wdata_i[weft_pkg::STATUS_FAULT], wdata_i[weft_pkg::STATUS_DONE]} : 2'b00;

  // What the register at `address` becomes.
  function automatic [31:0] written(input [11:0] address, input [31:0] old);
    written = old;
    for (int unsigned i = 0; i < 4; i = i + 1) begin
      if (write_address == address && wstrb_i[i]) written[8*i+:8] = wdata_i[8*i+:8];
    end
  endfunction

  function automatic [63:0] written_pair(input [11:0] low, input [11:0] high, input [63:0] old);
    written_pair = {written(high, old[63:32]), written(low, old[31:0])};
  endfunction

  function automatic [13:0] attributes_in(input [31:0] word);
    attributes_in = {
      3'(word >> weft_pkg::BUS_ATTRIBUTES_WRITE_PROT), 3'(word >> weft_pkg::BUS_ATTRIBUTES_READ_PROT),
      4'(word >> weft_pkg::BUS_ATTRIBUTES_WRITE_CACHE), 4'(word >> weft_pkg::BUS_ATTRIBUTES_READ_CACHE)
    };
  endfunction

  function automatic [1:0] enables_in(input [31:0] word);
    enables_in = {1'(word >> weft_pkg::IRQ_ENABLE_FAULT), 1'(word >> weft_pkg::IRQ_ENABLE_DONE)};
  endfunction

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      irq_enable_o <= enables_in(weft_pkg::IRQ_ENABLE_AT_RESET);
      {write_prot_o, read_prot_o, write_cache_o, read_cache_o} <= attributes_in(weft_pkg::BUS_ATTRIBUTES_AT_RESET);
      program_base_o <= '0;
      program_count_o <= '0;
      region_writable_o <= '0;
      region_bases_o <= '0;
      region_sizes_o <= '0;
    end else if (write_ready_o) begin
      irq_enable_o <= enables_in(written(weft_pkg::REG_IRQ_ENABLE, irq_enable));
      if (!busy_i) begin
        {write_prot_o, read_prot_o, write_cache_o, read_cache_o} <=
            attributes_in(written(weft_pkg::REG_BUS_ATTRIBUTES, bus_attributes));
        program_base_o <= (ADDRESS_BITS - 6)'(
            written_pair(weft_pkg::REG_PROGRAM_BASE, weft_pkg::REG_PROGRAM_BASE_HIGH, program_base) >> 6);
        program_count_o <= weft_pkg::INDEX_BITS'(written(weft_pkg::REG_PROGRAM_COUNT, 32'(program_count_o)));
        region_writable_o <= REGIONS'(written(weft_pkg::REG_REGION_WRITABLE, 32'(region_writable_o)));
        for (int unsigned r = 0; r < REGIONS; r = r + 1) begin
          region_bases_o[ADDRESS_BITS*r+:ADDRESS_BITS] <= ADDRESS_BITS'(written_pair(
              weft_pkg::REG_REGION_BASE + 12'(4 * r), weft_pkg::REG_REGION_BASE_HIGH + 12'(4 * r),
              64'(region_bases_o[ADDRESS_BITS*r+:ADDRESS_BITS])));
          region_sizes_o[32*r+:32] <= written(weft_pkg::REG_REGION_SIZE + 12'(4 * r), region_sizes_o[32*r+:32]);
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

`default_nettype wire
