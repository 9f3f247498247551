target triple = "amdgcn--amdpal"

define amdgpu_ps <2 x float> @shade(float inreg %scale, float %x, float %y) {
  %scaled = fmul float %x, %scale
  %clamped = call float @llvm.maxnum.f32(float %scaled, float 0.0)
  %first = insertelement <2 x float> poison, float %clamped, i32 0
  %both = insertelement <2 x float> %first, float %y, i32 1
  ret <2 x float> %both
}
