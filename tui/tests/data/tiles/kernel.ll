; A loop of MFMAs, an exchange through LDS between two waves, and a store by only some lanes.
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global [128 x float] poison

define amdgpu_kernel void @tiles(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %rounds) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop

loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi <4 x float> [ zeroinitializer, %entry ], [ %more, %loop ]
  %index = add i32 %id, %round
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %word = load i32, ptr addrspace(1) %from
  %small = and i32 %word, 7
  %a = uitofp i32 %small to float
  %more = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %a, float 2.0, <4 x float> %sum, i32 0, i32 0, i32 0)
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %loop, label %exchange

exchange:
  %first = extractelement <4 x float> %more, i32 0
  %own = getelementptr float, ptr addrspace(3) @shared, i32 %id
  store float %first, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %odd = trunc i32 %id to i1
  br i1 %odd, label %done, label %store

store:
  %mirror = sub i32 127, %id
  %other = getelementptr float, ptr addrspace(3) @shared, i32 %mirror
  %theirs = load float, ptr addrspace(3) %other
  %result = fadd float %theirs, 1.0
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %result, ptr addrspace(1) %to
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,128" }
