"""Tells JAX about the Weft device. JAX imports every package under jax_plugins as it starts its back ends."""


def initialize() -> None:
    from jax._src import xla_bridge
    from jax._src.interpreters import mlir

    from weft._paths import PREFIX

    # A priority under the CPU's keeps that the default device.
    xla_bridge.register_plugin("weft", priority=-1, library_path=str(PREFIX / "lib" / "libweft_pjrt.so"))
    # JAX has no public way for a plug-in to say this, and drops donations for any platform that is not listed.
    mlir._platforms_with_donation.append("weft")
