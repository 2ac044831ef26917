GENERATED += $(GEN)/operators.h

$(GEN)/operators.h: driver/base/kernels/operators.awk always
	@mkdir -p $(@D)
	awk -f $< $(sort $(wildcard $(<D)/*.c)) $(UPDATE)
