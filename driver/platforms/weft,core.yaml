%YAML 1.2
---
$id: http://devicetree.org/schemas/weft,core.yaml#
$schema: http://devicetree.org/meta-schemas/core.yaml#

title: Weft int8 GEMM accelerator

# The meta-schema asks for an address here. The project has none.
maintainers:
  - Weft <weft@example.invalid>

description:
  The core has an AXI4-Lite slave for its registers, an AXI4 master, and one
  interrupt. User space drives it through uio_pdrv_genirq, which must be loaded
  with of_id=weft,core.

properties:
  compatible:
    description:
      uio_pdrv_genirq matches one name. Where that is generic-uio already, add
      it second.
    minItems: 1
    items:
      - const: weft,core
      - const: generic-uio

  reg:
    items:
      - description: The registers, 4 KiB.
      - description:
          Memory for images and arenas, in whole pages, which the core sees at
          the same address. Keep it from the kernel with a no-map node under
          /reserved-memory. It stands here because UIO maps only reg entries.

  reg-names:
    items:
      - const: registers
      - const: memory

  interrupts:
    description: A level, active high.
    maxItems: 1

  linux,uio-name:
    $ref: /schemas/types.yaml#/definitions/string
    description: The name that weft_uio_open looks for, if not the node's.

required:
  - compatible
  - reg
  - reg-names
  - interrupts

additionalProperties: false
