// VexRiscv, with its instruction and data buses merged into one. Data goes first, and a cache line is never split.
// Addresses with the top bit set are not cached.
module soc_cpu #(
    parameter [31:0] RESET_VECTOR = '0
) (
    input wire clk_i,
    input wire rst_ni,
    input wire weft_irq_i,
    input wire timer_irq_i,

    output wire        stb_o,
    output wire        we_o,
    output wire        more_o,
    output wire [31:0] address_o,
    output wire [ 3:0] sel_o,
    output wire [31:0] wdata_o,
    input  wire        ack_i,
    input  wire [31:0] rdata_i
);
  localparam [2:0] INCREMENTING_BURST = 3'b010;

  wire fetch_stb, data_stb, data_we;
  wire [29:0] fetch_word, data_word;
  wire [2:0] fetch_cti, data_cti;
  logic held_q, fetching_q;

  wire fetching = held_q ? fetching_q : !data_stb;
  assign stb_o = fetching ? fetch_stb : data_stb;
  assign we_o = !fetching && data_we;
  assign more_o = (fetching ? fetch_cti : data_cti) == INCREMENTING_BURST;
  assign address_o = {fetching ? fetch_word : data_word, 2'b00};

  always_ff @(posedge clk_i) begin
    held_q <= rst_ni && stb_o && (more_o || !ack_i);
    fetching_q <= fetching;
  end

  // CYC equals STB, bursts are linear, and a fetch never writes.
  /* verilator lint_off PINCONNECTEMPTY */
  VexRiscv vexriscv (
      .clk(clk_i),
      .reset(!rst_ni),
      .externalResetVector(RESET_VECTOR),
      .timerInterrupt(timer_irq_i),
      .softwareInterrupt(1'b0),
      .externalInterruptArray({31'd0, weft_irq_i}),

      .iBusWishbone_STB(fetch_stb),
      .iBusWishbone_ADR(fetch_word),
      .iBusWishbone_CTI(fetch_cti),
      .iBusWishbone_ACK(ack_i && fetching),
      .iBusWishbone_DAT_MISO(rdata_i),
      .iBusWishbone_ERR(1'b0),
      .iBusWishbone_CYC(),
      .iBusWishbone_BTE(),
      .iBusWishbone_WE(),
      .iBusWishbone_SEL(),
      .iBusWishbone_DAT_MOSI(),

      .dBusWishbone_STB(data_stb),
      .dBusWishbone_ADR(data_word),
      .dBusWishbone_CTI(data_cti),
      .dBusWishbone_WE(data_we),
      .dBusWishbone_SEL(sel_o),
      .dBusWishbone_DAT_MOSI(wdata_o),
      .dBusWishbone_ACK(ack_i && !fetching),
      .dBusWishbone_DAT_MISO(rdata_i),
      .dBusWishbone_ERR(1'b0),
      .dBusWishbone_CYC(),
      .dBusWishbone_BTE()
  );
  /* verilator lint_on PINCONNECTEMPTY */
endmodule
