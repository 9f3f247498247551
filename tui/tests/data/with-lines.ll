; A kernel with debug information, and a C++ name.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @_Z5scalePii(ptr addrspace(1) %data, i32 %factor) !dbg !4 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !6
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %lane, !dbg !7
  %old = load i32, ptr addrspace(1) %at, !dbg !7
    #dbg_value(i32 0, !10, !DIExpression(), !7)
  %new = mul i32 %old, %factor, !dbg !8
  store i32 %new, ptr addrspace(1) %at, !dbg !9
  ret void, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "scale.hip", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "scale", file: !1, line: 1, type: !5, unit: !0, spFlags: DISPFlagDefinition)
!5 = !DISubroutineType(types: !{})
!6 = !DILocation(line: 2, column: 14, scope: !4)
!7 = !DILocation(line: 3, column: 13, scope: !4)
!8 = !DILocation(line: 4, column: 20, scope: !4)
!9 = !DILocation(line: 4, column: 14, scope: !4)
!10 = !DILocalVariable(name: "old", scope: !4, file: !1, line: 3, type: !11)
!11 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
