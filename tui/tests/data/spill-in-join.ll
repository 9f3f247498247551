; A random kernel that LLVM 19 miscompiles for gfx1100 in wave64: it spills a VGPR before exec is restored.
target triple = "amdgcn-amd-amdhsa"
@tile = internal addrspace(3) global [1024 x i64] poison
define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %more) "amdgpu-num-vgpr"="40" "amdgpu-num-sgpr"="56" {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %mine.more = getelementptr [6144 x i8], ptr addrspace(1) %more, i32 %id
  %array = alloca [8 x i32], align 4, addrspace(5)
  store [8 x i32] [i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2], ptr addrspace(5) %array
  %mine.in = getelementptr [256 x i8], ptr addrspace(1) %in, i32 %id
  %mine.out = getelementptr [6144 x i8], ptr addrspace(1) %out, i32 %id
  %v1 = getelementptr i8, ptr addrspace(1) %in, i32 96
  %v2 = load i32, ptr addrspace(1) %v1, align 4
  %v3 = mul i32 %v2, 1481948893
  %v4 = getelementptr i8, ptr addrspace(1) %in, i32 248
  %v5 = load i32, ptr addrspace(1) %v4, align 4
  %v6 = mul i32 %v5, 334063555
  %v7 = getelementptr i8, ptr addrspace(1) %in, i32 212
  %v8 = load i32, ptr addrspace(1) %v7, align 4
  %v9 = mul i32 %v8, 934793237
  %v10 = getelementptr i8, ptr addrspace(1) %mine.in, i32 200
  %v11 = load volatile i32, ptr addrspace(1) %v10, align 4
  %v12 = mul i32 %v11, 537993077
  %v13 = getelementptr i8, ptr addrspace(1) %mine.in, i32 244
  %v14 = load volatile i32, ptr addrspace(1) %v13, align 4
  %v15 = mul i32 %v14, 2041014425
  %v16 = getelementptr i8, ptr addrspace(1) %mine.in, i32 108
  %v17 = load volatile i32, ptr addrspace(1) %v16, align 4
  %v18 = mul i32 %v17, 2366218875
  %v19 = getelementptr i8, ptr addrspace(1) %in, i32 228
  %v20 = load i32, ptr addrspace(1) %v19, align 4
  %v21 = mul i32 %v20, 1088185791
  %v22 = getelementptr i8, ptr addrspace(1) %in, i32 164
  %v23 = load i32, ptr addrspace(1) %v22, align 4
  %v24 = mul i32 %v23, 615679953
  %v25 = getelementptr i8, ptr addrspace(1) %in, i32 224
  %v26 = load i32, ptr addrspace(1) %v25, align 4
  %v27 = mul i32 %v26, 718621877
  %v28 = getelementptr i8, ptr addrspace(1) %mine.in, i32 188
  %v29 = load volatile i32, ptr addrspace(1) %v28, align 4
  %v30 = mul i32 %v29, 2996548075
  %v31 = getelementptr i8, ptr addrspace(1) %in, i32 156
  %v32 = load i32, ptr addrspace(1) %v31, align 4
  %v33 = mul i32 %v32, 3543131421
  %v34 = getelementptr i8, ptr addrspace(1) %mine.in, i32 200
  %v35 = load volatile i32, ptr addrspace(1) %v34, align 4
  %v36 = mul i32 %v35, 4287139683
  %v37 = getelementptr i8, ptr addrspace(1) %mine.in, i32 252
  %v38 = load volatile i32, ptr addrspace(1) %v37, align 4
  %v39 = mul i32 %v38, 2730172381
  %v40 = getelementptr i8, ptr addrspace(1) %in, i32 8
  %v41 = load i32, ptr addrspace(1) %v40, align 4
  %v42 = mul i32 %v41, 4277265969
  %v43 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v44 = load volatile i32, ptr addrspace(1) %v43, align 4
  %v45 = mul i32 %v44, 3705285113
  %v46 = getelementptr i8, ptr addrspace(1) %mine.in, i32 228
  %v47 = load volatile i32, ptr addrspace(1) %v46, align 4
  %v48 = mul i32 %v47, 1960482961
  %v49 = getelementptr i8, ptr addrspace(1) %in, i32 252
  %v50 = load i32, ptr addrspace(1) %v49, align 4
  %v51 = mul i32 %v50, 2875263043
  %v52 = getelementptr i8, ptr addrspace(1) %in, i32 4
  %v53 = load i32, ptr addrspace(1) %v52, align 4
  %v54 = mul i32 %v53, 2419957415
  %v55 = getelementptr i8, ptr addrspace(1) %in, i32 236
  %v56 = load i32, ptr addrspace(1) %v55, align 4
  %v57 = mul i32 %v56, 3546857463
  %v58 = getelementptr i8, ptr addrspace(1) %mine.in, i32 32
  %v59 = load volatile i32, ptr addrspace(1) %v58, align 4
  %v60 = mul i32 %v59, 4207071671
  %v61 = getelementptr i8, ptr addrspace(1) %mine.in, i32 252
  %v62 = load volatile i32, ptr addrspace(1) %v61, align 4
  %v63 = mul i32 %v62, 2735578091
  %v64 = getelementptr i8, ptr addrspace(1) %in, i32 152
  %v65 = load i32, ptr addrspace(1) %v64, align 4
  %v66 = mul i32 %v65, 2318453051
  %v67 = getelementptr i8, ptr addrspace(1) %mine.in, i32 120
  %v68 = load volatile i32, ptr addrspace(1) %v67, align 4
  %v69 = mul i32 %v68, 2318762937
  %v70 = getelementptr i8, ptr addrspace(1) %in, i32 8
  %v71 = load i32, ptr addrspace(1) %v70, align 4
  %v72 = mul i32 %v71, 1285110935
  %v73 = getelementptr i8, ptr addrspace(1) %in, i32 28
  %v74 = load i32, ptr addrspace(1) %v73, align 4
  %v75 = mul i32 %v74, 3251616701
  %v76 = getelementptr i8, ptr addrspace(1) %in, i32 252
  %v77 = load i32, ptr addrspace(1) %v76, align 4
  %v78 = mul i32 %v77, 973853457
  %v79 = getelementptr i8, ptr addrspace(1) %in, i32 188
  %v80 = load i32, ptr addrspace(1) %v79, align 4
  %v81 = mul i32 %v80, 1232857501
  %v82 = getelementptr i8, ptr addrspace(1) %mine.in, i32 4
  %v83 = load volatile i32, ptr addrspace(1) %v82, align 4
  %v84 = mul i32 %v83, 4262570053
  %v85 = getelementptr i8, ptr addrspace(1) %in, i32 136
  %v86 = load i32, ptr addrspace(1) %v85, align 4
  %v87 = mul i32 %v86, 1116867379
  %v88 = getelementptr i8, ptr addrspace(1) %in, i32 120
  %v89 = load i32, ptr addrspace(1) %v88, align 4
  %v90 = mul i32 %v89, 2808161687
  %v91 = getelementptr i8, ptr addrspace(1) %in, i32 16
  %v92 = load i32, ptr addrspace(1) %v91, align 4
  %v93 = mul i32 %v92, 702985367
  %v94 = getelementptr i8, ptr addrspace(1) %mine.in, i32 136
  %v95 = load volatile i32, ptr addrspace(1) %v94, align 4
  %v96 = mul i32 %v95, 1845375369
  %v97 = getelementptr i8, ptr addrspace(1) %in, i32 180
  %v98 = load i32, ptr addrspace(1) %v97, align 4
  %v99 = mul i32 %v98, 850758711
  %v100 = getelementptr i8, ptr addrspace(1) %in, i32 104
  %v101 = load i32, ptr addrspace(1) %v100, align 4
  %v102 = mul i32 %v101, 762336809
  %v103 = getelementptr i8, ptr addrspace(1) %mine.in, i32 92
  %v104 = load volatile i32, ptr addrspace(1) %v103, align 4
  %v105 = mul i32 %v104, 1477098535
  %v106 = getelementptr i8, ptr addrspace(1) %mine.in, i32 96
  %v107 = load volatile i32, ptr addrspace(1) %v106, align 4
  %v108 = mul i32 %v107, 2448435479
  %v109 = getelementptr i8, ptr addrspace(1) %in, i32 136
  %v110 = load i32, ptr addrspace(1) %v109, align 4
  %v111 = mul i32 %v110, 166627317
  %v112 = getelementptr i8, ptr addrspace(1) %in, i32 208
  %v113 = load i32, ptr addrspace(1) %v112, align 4
  %v114 = mul i32 %v113, 3078327077
  %v115 = getelementptr i8, ptr addrspace(1) %mine.in, i32 68
  %v116 = load volatile i32, ptr addrspace(1) %v115, align 4
  %v117 = mul i32 %v116, 398200465
  %v118 = getelementptr i8, ptr addrspace(1) %mine.in, i32 84
  %v119 = load volatile i32, ptr addrspace(1) %v118, align 4
  %v120 = mul i32 %v119, 1313776259
  %v121 = getelementptr i8, ptr addrspace(1) %in, i32 188
  %v122 = load i32, ptr addrspace(1) %v121, align 4
  %v123 = mul i32 %v122, 3962797083
  %v124 = getelementptr i8, ptr addrspace(1) %mine.in, i32 252
  %v125 = load volatile i32, ptr addrspace(1) %v124, align 4
  %v126 = mul i32 %v125, 3668027689
  %v127 = getelementptr i8, ptr addrspace(1) %mine.in, i32 100
  %v128 = load volatile i32, ptr addrspace(1) %v127, align 4
  %v129 = mul i32 %v128, 1338146363
  %v130 = getelementptr i8, ptr addrspace(1) %mine.in, i32 128
  %v131 = load volatile i32, ptr addrspace(1) %v130, align 4
  %v132 = mul i32 %v131, 1738452729
  %v133 = getelementptr i8, ptr addrspace(1) %in, i32 224
  %v134 = load i32, ptr addrspace(1) %v133, align 4
  %v135 = mul i32 %v134, 1856943881
  %v136 = getelementptr i8, ptr addrspace(1) %in, i32 184
  %v137 = load i32, ptr addrspace(1) %v136, align 4
  %v138 = mul i32 %v137, 4103568741
  %v139 = getelementptr i8, ptr addrspace(1) %mine.in, i32 112
  %v140 = load volatile i32, ptr addrspace(1) %v139, align 4
  %v141 = mul i32 %v140, 1235645511
  %v142 = getelementptr i8, ptr addrspace(1) %in, i32 200
  %v143 = load i32, ptr addrspace(1) %v142, align 4
  %v144 = mul i32 %v143, 2179561225
  %v145 = getelementptr i8, ptr addrspace(1) %mine.in, i32 200
  %v146 = load volatile i32, ptr addrspace(1) %v145, align 4
  %v147 = mul i32 %v146, 1999663335
  %v148 = getelementptr i8, ptr addrspace(1) %mine.in, i32 76
  %v149 = load volatile i32, ptr addrspace(1) %v148, align 4
  %v150 = mul i32 %v149, 3433469221
  %v151 = getelementptr i8, ptr addrspace(1) %mine.in, i32 116
  %v152 = load volatile i32, ptr addrspace(1) %v151, align 4
  %v153 = mul i32 %v152, 2620375919
  %v154 = getelementptr i8, ptr addrspace(1) %in, i32 156
  %v155 = load i32, ptr addrspace(1) %v154, align 4
  %v156 = mul i32 %v155, 2150435895
  %v157 = getelementptr i8, ptr addrspace(1) %mine.in, i32 248
  %v158 = load volatile i32, ptr addrspace(1) %v157, align 4
  %v159 = mul i32 %v158, 113890987
  %v160 = getelementptr i8, ptr addrspace(1) %mine.in, i32 132
  %v161 = load volatile i32, ptr addrspace(1) %v160, align 4
  %v162 = mul i32 %v161, 1490996693
  %v163 = getelementptr i8, ptr addrspace(1) %in, i32 32
  %v164 = load i32, ptr addrspace(1) %v163, align 4
  %v165 = mul i32 %v164, 3618881291
  %v166 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v167 = load volatile i32, ptr addrspace(1) %v166, align 4
  %v168 = mul i32 %v167, 2048860865
  %v169 = getelementptr i8, ptr addrspace(1) %in, i32 224
  %v170 = load i32, ptr addrspace(1) %v169, align 4
  %v171 = mul i32 %v170, 1906721111
  %v172 = getelementptr i8, ptr addrspace(1) %in, i32 176
  %v173 = load i32, ptr addrspace(1) %v172, align 4
  %v174 = mul i32 %v173, 982035413
  %v175 = getelementptr i8, ptr addrspace(1) %mine.in, i32 180
  %v176 = load volatile i32, ptr addrspace(1) %v175, align 4
  %v177 = mul i32 %v176, 3374206643
  %v178 = getelementptr i8, ptr addrspace(1) %in, i32 240
  %v179 = load i32, ptr addrspace(1) %v178, align 4
  %v180 = mul i32 %v179, 1568920045
  %v181 = getelementptr i8, ptr addrspace(1) %mine.in, i32 148
  %v182 = load volatile i32, ptr addrspace(1) %v181, align 4
  %v183 = mul i32 %v182, 2852972941
  %v184 = getelementptr i8, ptr addrspace(1) %mine.in, i32 168
  %v185 = load volatile i32, ptr addrspace(1) %v184, align 4
  %v186 = mul i32 %v185, 2298836349
  %v187 = getelementptr i8, ptr addrspace(1) %mine.in, i32 24
  %v188 = load <3 x i32>, ptr addrspace(1) %v187, align 8
  %v189 = getelementptr i8, ptr addrspace(1) %mine.in, i32 64
  %v190 = load <3 x i32>, ptr addrspace(1) %v189, align 8
  %v191 = call {<3 x i32>, <3 x i1>} @llvm.umul.with.overflow(<3 x i32> %v188, <3 x i32> %v190)
  %v192 = extractvalue {<3 x i32>, <3 x i1>} %v191, 1
  %v193 = extractvalue {<3 x i32>, <3 x i1>} %v191, 0
  %v197 = getelementptr i8, ptr addrspace(1) %mine.in, i32 184
  %v198 = load i32, ptr addrspace(1) %v197, align 4
  %v199 = icmp ne i32 %v198, 16
  br i1 %v199, label %arm195, label %arm196
arm195:
  %v200 = getelementptr i8, ptr addrspace(1) %mine.in, i32 0
  %v201 = load <2 x float>, ptr addrspace(1) %v200, align 8
  %v202 = getelementptr i8, ptr addrspace(1) %mine.in, i32 64
  %v203 = load i48, ptr addrspace(1) %v202, align 8
  %v204 = getelementptr i8, ptr addrspace(1) %in, i32 152
  %v205 = load i48, ptr addrspace(1) %v204, align 8
  %v206 = icmp ne i48 %v203, %v205
  %v207 = select i1 %v206, <2 x float> %v201, <2 x float> splat (float 0.0)
  %v208 = and <3 x i32> %v193, splat (i32 0)
  %v209 = fcmp uno <2 x float> %v207, %v207
  %v210 = select <2 x i1> %v209, <2 x float> splat (float 7.0), <2 x float> %v207
  %v211 = getelementptr i8, ptr addrspace(1) %mine.out, i32 0
  store <2 x float> %v210, ptr addrspace(1) %v211, align 16
  %v212 = getelementptr i8, ptr addrspace(1) %mine.out, i32 64
  store <3 x i32> %v208, ptr addrspace(1) %v212, align 16
  br label %join194
arm196:
  %v213 = getelementptr i8, ptr addrspace(1) %in, i32 88
  %v214 = load <2 x float>, ptr addrspace(1) %v213, align 8
  %v215 = getelementptr i8, ptr addrspace(1) %mine.in, i32 136
  %v216 = load i32, ptr addrspace(1) %v215, align 8
  %v217 = and i32 %v216, 1
  %v218 = insertelement <2 x float> %v214, float 2.0, i32 %v217
  %v220 = getelementptr i8, ptr addrspace(1) %mine.in, i32 24
  %v221 = load <2 x float>, ptr addrspace(1) %v220, align 8
  %v222 = call <2 x float> @f219(<2 x float> %v218, <2 x float> %v221)
  %v223 = fcmp uno <2 x float> %v222, %v222
  %v224 = select <2 x i1> %v223, <2 x float> splat (float 7.0), <2 x float> %v222
  %v225 = getelementptr i8, ptr addrspace(1) %mine.out, i32 128
  store <2 x float> %v224, ptr addrspace(1) %v225, align 16
  br label %join194
join194:
  %v226 = phi <3 x i32> [splat (i32 127), %arm195], [%v193, %arm196]
  %v227 = getelementptr i8, ptr addrspace(1) %mine.in, i32 104
  %v228 = load <4 x i16>, ptr addrspace(1) %v227, align 8
  %v229 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v230 = load <4 x i16>, ptr addrspace(1) %v229, align 4
  %v231 = and <4 x i16> %v228, %v230
  %v235 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v236 = load half, ptr addrspace(1) %v235, align 4
  %v237 = getelementptr i8, ptr addrspace(1) %in, i32 160
  %v238 = load half, ptr addrspace(1) %v237, align 8
  %v239 = fcmp ord half %v236, %v238
  br i1 %v239, label %arm233, label %arm234
arm233:
  %v240 = getelementptr i8, ptr addrspace(1) %mine.in, i32 64
  %v241 = load i32, ptr addrspace(1) %v240, align 8
  %v242 = add i32 %v241, %v138
  %v243 = xor i32 %v242, %v150
  %v244 = add i32 %v243, %v48
  %v245 = getelementptr i8, ptr addrspace(1) %mine.in, i32 48
  %v246 = load i16, ptr addrspace(1) %v245, align 8
  %v247 = getelementptr i8, ptr addrspace(1) %mine.out, i32 192
  store i32 %v244, ptr addrspace(1) %v247, align 16
  br label %join232
arm234:
  %v248 = getelementptr i8, ptr addrspace(1) %in, i32 96
  %v249 = load i32, ptr addrspace(1) %v248, align 8
  %v250 = add i32 %v249, %v15
  %v251 = xor i32 %v250, %v60
  %v252 = and i32 %v251, 7
  %v253 = getelementptr i8, ptr addrspace(1) %mine.in, i32 32
  %v254 = load i16, ptr addrspace(1) %v253, align 1
  br label %head255
head255:
  %count258 = phi i32 [0, %arm234], [%next259, %latch256]
  %carried260 = phi i16 [%v254, %arm234], [%result261, %latch256]
  %v262 = add i32 %count258, %v153
  %v263 = xor i32 %v262, %v48
  %v264 = add i32 %v263, %v114
  %v265 = xor i32 %v264, %v108
  %v266 = add i32 %v265, %v162
  %v267 = xor i32 %v266, %v180
  %v268 = add i32 %v267, %v30
  %v269 = xor i32 %v268, %v147
  %v270 = add i32 %v269, %v27
  %v271 = call <3 x i32> @llvm.bitreverse(<3 x i32> %v226)
  %v272 = getelementptr i8, ptr addrspace(1) %mine.out, i32 256
  store i32 %v270, ptr addrspace(1) %v272, align 16
  %v273 = getelementptr i8, ptr addrspace(1) %mine.out, i32 320
  store <3 x i32> %v271, ptr addrspace(1) %v273, align 16
  %result261 = sub i16 %carried260, %carried260
  br label %latch256
latch256:
  %next259 = add i32 %count258, 1
  %v274 = icmp ult i32 %count258, %v252
  br i1 %v274, label %head255, label %end257
end257:
  %v276 = call i32 @f275(i32 %v251, i32 639405)
  %v277 = getelementptr i8, ptr addrspace(1) %mine.out, i32 384
  store i16 %result261, ptr addrspace(1) %v277, align 16
  %v278 = getelementptr i8, ptr addrspace(1) %mine.out, i32 448
  store i32 %v276, ptr addrspace(1) %v278, align 16
  br label %join232
join232:
  %v279 = phi i16 [%v246, %arm233], [8, %end257]
  %v280 = getelementptr i8, ptr addrspace(1) %mine.in, i32 96
  %v281 = load i32, ptr addrspace(1) %v280, align 4
  %v282 = add i32 %v281, %v3
  %v283 = xor i32 %v282, %v150
  %v284 = add i32 %v283, %v180
  %v285 = xor i32 %v284, %v12
  %v286 = add i32 %v285, %v39
  %v287 = xor i32 %v286, %v99
  %v288 = add i32 %v287, %v75
  %v289 = xor i32 %v288, %v177
  %v290 = add i32 %v289, %v27
  %v291 = xor i32 %v290, %v120
  %v292 = add i32 %v291, %v168
  %v293 = add i32 %v292, %v150
  %v294 = xor i32 %v293, %v27
  %v295 = getelementptr i8, ptr addrspace(1) %mine.in, i32 120
  %v296 = load double, ptr addrspace(1) %v295, align 8
  %v297 = getelementptr i8, ptr addrspace(1) %mine.in, i32 96
  %v298 = load double, ptr addrspace(1) %v297, align 8
  %v299 = fcmp oeq double %v296, %v298
  %v300 = select i1 %v299, i32 %v294, i32 %v292
  %v301 = getelementptr i8, ptr addrspace(1) %in, i32 152
  %v302 = load i32, ptr addrspace(1) %v301, align 4
  %v303 = and i32 %v302, 7
  %v304 = getelementptr i32, ptr addrspace(5) %array, i32 %v303
  %v305 = getelementptr i8, ptr addrspace(1) %mine.in, i32 184
  %v306 = load i32, ptr addrspace(1) %v305, align 4
  %v307 = and i32 %v306, 7
  %v308 = getelementptr i32, ptr addrspace(5) %array, i32 %v307
  store i32 %v292, ptr addrspace(5) %v304
  %v309 = load i32, ptr addrspace(5) %v308
  %v310 = and i32 %v300, 31
  %v311 = ashr i32 %v294, %v310
  %v312 = add i32 %v294, %v147
  %v313 = xor i32 %v312, %v183
  %v314 = add i32 %v313, %v9
  %v315 = xor i32 %v314, %v162
  %v316 = add i32 %v315, %v171
  %v317 = xor i32 %v316, %v120
  %v318 = add i32 %v317, %v105
  %v319 = xor i32 %v318, %v33
  %v320 = add i32 %v319, %v87
  %v321 = getelementptr i8, ptr addrspace(1) %mine.in, i32 64
  %v322 = load i32, ptr addrspace(1) %v321, align 8
  %v323 = icmp slt i32 %v322, %v311
  %v324 = select i1 %v323, i32 %v300, i32 255
  %v325 = add i32 %v309, %v3
  %v326 = xor i32 %v325, %v27
  %v327 = add i32 %v326, %v24
  %v328 = xor i32 %v327, %v21
  %v329 = add i32 %v328, %v87
  %v330 = xor i32 %v329, %v60
  %v331 = getelementptr i8, ptr addrspace(1) %mine.in, i32 184
  %v332 = load <4 x half>, ptr addrspace(1) %v331, align 1
  %v333 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v334 = load <4 x half>, ptr addrspace(1) %v333, align 4
  %v335 = fadd <4 x half> %v332, %v334
  %v336 = getelementptr i8, ptr addrspace(1) %in, i32 16
  %v337 = load <4 x half>, ptr addrspace(1) %v336, align 4
  %v338 = call <4 x half> @llvm.maximum(<4 x half> %v335, <4 x half> %v337)
  %v342 = icmp ugt i32 %v324, %v320
  br i1 %v342, label %arm340, label %arm341
arm340:
  %v343 = getelementptr i8, ptr addrspace(1) %mine.in, i32 136
  %v344 = load i32, ptr addrspace(1) %v343, align 8
  %v345 = sub i32 %v344, 24
  %v346 = getelementptr i8, ptr addrspace(1) %mine.out, i32 512
  store i32 %v345, ptr addrspace(1) %v346, align 16
  br label %join339
arm341:
  br label %head347
head347:
  %count350 = phi i32 [0, %arm341], [%next351, %latch348]
  %carried352 = phi i32 [%v320, %arm341], [%result353, %latch348]
  %v354 = getelementptr i8, ptr addrspace(1) %in, i32 120
  %v355 = load i32, ptr addrspace(1) %v354, align 4
  %v356 = add i32 %v355, %v96
  %v357 = xor i32 %v356, %v45
  %v358 = add i32 %v357, %v9
  %v359 = xor i32 %v358, %v141
  %v360 = add i32 %v359, %v51
  %v361 = xor i32 %v360, %v18
  %v362 = add i32 %v361, %v135
  %v363 = xor i32 %v362, %v60
  %v364 = add i32 %v363, %v150
  %v365 = xor i32 %v364, %v30
  %v366 = add i32 %v365, %v114
  %v367 = and i32 %v330, 31
  %v368 = shl i32 %carried352, %v367
  %v369 = getelementptr i8, ptr addrspace(1) %mine.out, i32 576
  store i32 %v366, ptr addrspace(1) %v369, align 16
  %v370 = getelementptr i8, ptr addrspace(1) %mine.out, i32 640
  store i32 %v368, ptr addrspace(1) %v370, align 16
  %result353 = sub i32 %carried352, %carried352
  br label %latch348
latch348:
  %next351 = add i32 %count350, 1
  %v371 = icmp ult i32 %count350, 3
  br i1 %v371, label %head347, label %end349
end349:
  %v372 = getelementptr i8, ptr addrspace(1) %mine.out, i32 704
  store i32 %result353, ptr addrspace(1) %v372, align 16
  br label %join339
join339:
  %v373 = phi i32 [16, %arm340], [%v330, %end349]
  %v374 = and i32 %v311, 7
  br label %head375
head375:
  %count378 = phi i32 [0, %join339], [%next379, %latch376]
  %carried380 = phi i32 [%v330, %join339], [%result381, %latch376]
  %v382 = getelementptr i32, ptr addrspace(5) %array, i32 3
  %v383 = getelementptr i8, ptr addrspace(1) %in, i32 144
  %v384 = load i32, ptr addrspace(1) %v383, align 1
  %v385 = and i32 %v384, 7
  %v386 = getelementptr i32, ptr addrspace(5) %array, i32 %v385
  %v387 = getelementptr i8, ptr addrspace(1) %in, i32 72
  %v388 = load i32, ptr addrspace(1) %v387, align 8
  store i32 %v388, ptr addrspace(5) %v382
  %v389 = load i32, ptr addrspace(5) %v386
  %v390 = getelementptr i8, ptr addrspace(1) %mine.out, i32 768
  store i32 %v389, ptr addrspace(1) %v390, align 16
  %result381 = sub i32 %carried380, %carried380
  br label %latch376
latch376:
  %next379 = add i32 %count378, 1
  %v391 = icmp ult i32 %count378, %v374
  br i1 %v391, label %head375, label %end377
end377:
  %v392 = getelementptr i8, ptr addrspace(1) %mine.in, i32 128
  %v393 = load i32, ptr addrspace(1) %v392, align 8
  %v394 = add i32 %v393, %v96
  %v395 = xor i32 %v394, %v78
  %v396 = add i32 %v395, %v72
  br label %head397
head397:
  %count400 = phi i32 [0, %end377], [%next401, %latch398]
  %carried402 = phi i32 [8, %end377], [%result403, %latch398]
  switch i32 0, label %arm405 [i32 0, label %arm406 i32 2, label %arm407]
arm405:
  %v408 = getelementptr i8, ptr addrspace(1) %in, i32 8
  %v409 = load <4 x half>, ptr addrspace(1) %v408, align 8
  br label %join404
arm406:
  %v410 = add i32 %count400, %v18
  %v411 = getelementptr i8, ptr addrspace(1) %mine.out, i32 832
  store i32 %v410, ptr addrspace(1) %v411, align 16
  br label %join404
arm407:
  %v412 = add i32 %result381, %v27
  %v413 = xor i32 %v412, %v186
  %v414 = add i32 %v413, %v9
  %v415 = xor i32 %v414, %v114
  %v416 = add i32 %v415, %v174
  %v417 = getelementptr i8, ptr addrspace(1) %mine.out, i32 896
  store i32 %v416, ptr addrspace(1) %v417, align 16
  br label %join404
join404:
  %v418 = phi <4 x half> [%v409, %arm405], [splat (half -4.0), %arm406], [%v335, %arm407]
  %v419 = fcmp uno <4 x half> %v418, %v418
  %v420 = select <4 x i1> %v419, <4 x half> splat (half 7.0), <4 x half> %v418
  %v421 = getelementptr i8, ptr addrspace(1) %mine.out, i32 960
  store <4 x half> %v420, ptr addrspace(1) %v421, align 16
  %result403 = sub i32 248, %carried402
  %v422 = icmp sgt i32 %result381, %carried402
  br i1 %v422, label %end399, label %latch398
latch398:
  %next401 = add i32 %count400, 1
  %v423 = icmp ult i32 %count400, 6
  br i1 %v423, label %head397, label %end399
end399:
  %v427 = getelementptr i8, ptr addrspace(1) %mine.in, i32 8
  %v428 = load float, ptr addrspace(1) %v427, align 8
  %v429 = getelementptr i8, ptr addrspace(1) %mine.in, i32 176
  %v430 = load float, ptr addrspace(1) %v429, align 4
  %v431 = fcmp ogt float %v428, %v430
  br i1 %v431, label %arm425, label %arm426
arm425:
  %v433 = getelementptr i8, ptr addrspace(1) %mine.in, i32 112
  %v434 = load half, ptr addrspace(1) %v433, align 8
  %v435 = call half @f432(half %v434, half 0.125)
  %v439 = fcmp uge half %v435, 255.0
  br i1 %v439, label %arm437, label %arm438
arm437:
  %v440 = getelementptr i8, ptr addrspace(1) %mine.in, i32 56
  %v441 = load i8, ptr addrspace(1) %v440, align 1
  %v442 = getelementptr i8, ptr addrspace(1) %in, i32 144
  %v443 = load i32, ptr addrspace(1) %v442, align 8
  %v444 = getelementptr i8, ptr addrspace(1) %in, i32 168
  %v445 = load i32, ptr addrspace(1) %v444, align 1
  %v446 = icmp eq i32 %v443, %v445
  %v447 = getelementptr i8, ptr addrspace(1) %mine.in, i32 40
  %v448 = load i8, ptr addrspace(1) %v447, align 4
  %v449 = select i1 %v446, i8 %v441, i8 %v448
  %v450 = add i32 %carried402, %v114
  %v451 = xor i32 %v450, %v66
  %v452 = add i32 %v451, %v9
  %v453 = xor i32 %v452, %v141
  %v454 = add i32 %v453, %v123
  %v455 = add i32 %v396, %v24
  %v456 = xor i32 %v455, %v108
  %v457 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1024
  store i8 %v449, ptr addrspace(1) %v457, align 16
  %v458 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1088
  store i32 %v454, ptr addrspace(1) %v458, align 16
  %v459 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1152
  store i32 %v456, ptr addrspace(1) %v459, align 16
  br label %join436
arm438:
  %v460 = add i32 %carried402, %v21
  %v461 = xor i32 %v460, %v72
  %v462 = add i32 %v461, %v81
  %v463 = xor i32 %v462, %v150
  %v464 = add i32 %v463, %v108
  %v465 = xor i32 %v464, %v174
  %v466 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1216
  store i32 %v465, ptr addrspace(1) %v466, align 16
  br label %join436
join436:
  %v467 = phi i32 [-17, %arm437], [%count400, %arm438]
  br label %join424
arm426:
  %v469 = getelementptr i8, ptr addrspace(1) %in, i32 40
  %v470 = load <2 x i64>, ptr addrspace(1) %v469, align 8
  %v471 = getelementptr i8, ptr addrspace(1) %mine.in, i32 152
  %v472 = load <2 x i64>, ptr addrspace(1) %v471, align 8
  %v473 = call <2 x i64> @f468(<2 x i64> %v470, <2 x i64> %v472)
  %v475 = getelementptr i8, ptr addrspace(1) %in, i32 64
  %v476 = load <2 x float>, ptr addrspace(1) %v475, align 8
  %v477 = call <2 x float> @f474(<2 x float> %v476, <2 x float> splat (float 0.0))
  %v478 = getelementptr i8, ptr addrspace(1) %mine.in, i32 64
  %v479 = load i32, ptr addrspace(1) %v478, align 4
  %v480 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1280
  store <2 x i64> %v473, ptr addrspace(1) %v480, align 16
  %v481 = fcmp uno <2 x float> %v477, %v477
  %v482 = select <2 x i1> %v481, <2 x float> splat (float 7.0), <2 x float> %v477
  %v483 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1344
  store <2 x float> %v482, ptr addrspace(1) %v483, align 16
  br label %join424
join424:
  %v484 = phi i32 [%v467, %join436], [%v479, %arm426]
  %v485 = getelementptr i8, ptr addrspace(1) %mine.in, i32 80
  %v486 = load half, ptr addrspace(1) %v485, align 8
  %v487 = getelementptr i8, ptr addrspace(1) %mine.in, i32 40
  %v488 = load half, ptr addrspace(1) %v487, align 8
  %v489 = fadd half %v486, %v488
  %v490 = getelementptr i8, ptr addrspace(1) %mine.in, i32 152
  %v491 = load <4 x float>, ptr addrspace(1) %v490, align 8
  br label %head492
head492:
  %count495 = phi i32 [0, %join424], [%next496, %latch493]
  %carried497 = phi <4 x float> [%v491, %join424], [%result498, %latch493]
  %v499 = getelementptr i8, ptr addrspace(1) %in, i32 24
  %v500 = load i32, ptr addrspace(1) %v499, align 8
  %v501 = add i32 %v500, %v132
  %v502 = xor i32 %v501, %v54
  %v503 = add i32 %v502, %v180
  %v504 = xor i32 %v503, %v129
  %v505 = add i32 %v504, %v42
  %v506 = xor i32 %v505, %v18
  %v507 = add i32 %v506, %v99
  %v508 = xor i32 %v507, %v24
  %v509 = add i32 %v508, %v27
  %v510 = xor i32 %v509, %v117
  %v511 = add i32 %v510, %v78
  %v512 = add i32 %v484, %v45
  %v513 = xor i32 %v512, %v120
  %v514 = add i32 %v513, %v93
  %v515 = xor i32 %v514, %v81
  %v516 = add i32 %v515, %v15
  %v517 = xor i32 %v516, %v36
  %v518 = add i32 %v517, %v180
  %v519 = xor i32 %v518, %v30
  %v520 = add i32 %v519, %v102
  %v521 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1408
  store i32 %v511, ptr addrspace(1) %v521, align 16
  %v522 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1472
  store i32 %v520, ptr addrspace(1) %v522, align 16
  %result498 = fadd <4 x float> %carried497, %carried497
  %v523 = icmp ne i32 %carried402, %count495
  br i1 %v523, label %end494, label %latch493
latch493:
  %next496 = add i32 %count495, 1
  %v524 = icmp ult i32 %count495, 7
  br i1 %v524, label %head492, label %end494
end494:
  %v525 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v526 = load i32, ptr addrspace(1) %v525, align 8
  %v527 = and i32 %v526, 7
  %v528 = getelementptr i8, ptr addrspace(1) %mine.in, i32 72
  %v529 = load i32, ptr addrspace(1) %v528, align 8
  br label %head530
head530:
  %count533 = phi i32 [0, %end494], [%next534, %latch531]
  %carried535 = phi i32 [%v529, %end494], [%result536, %latch531]
  %v537 = getelementptr i8, ptr addrspace(1) %in, i32 48
  %v538 = load <4 x i32>, ptr addrspace(1) %v537, align 8
  br label %head539
head539:
  %count542 = phi i32 [0, %head530], [%next543, %latch540]
  %carried544 = phi <4 x i32> [%v538, %head530], [%result545, %latch540]
  %v546 = getelementptr i8, ptr addrspace(1) %in, i32 32
  %v547 = load <4 x float>, ptr addrspace(1) %v546, align 8
  %v548 = call <4 x float> @llvm.minimum(<4 x float> %v547, <4 x float> %result498)
  %v549 = icmp uge i32 %count495, %count542
  %v550 = select i1 %v549, i32 %count542, i32 %count533
  %v551 = getelementptr i8, ptr addrspace(1) %mine.in, i32 136
  %v552 = load <3 x i8>, ptr addrspace(1) %v551, align 4
  %v553 = getelementptr i8, ptr addrspace(1) %mine.in, i32 160
  %v554 = load <3 x i8>, ptr addrspace(1) %v553, align 8
  %v555 = xor <3 x i8> %v552, %v554
  %v556 = fcmp uno <4 x float> %v548, %v548
  %v557 = select <4 x i1> %v556, <4 x float> splat (float 7.0), <4 x float> %v548
  %v558 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1536
  store <4 x float> %v557, ptr addrspace(1) %v558, align 16
  %v559 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1600
  store i32 %v550, ptr addrspace(1) %v559, align 16
  %v560 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1664
  store <3 x i8> %v555, ptr addrspace(1) %v560, align 16
  %result545 = sub <4 x i32> %carried544, %carried544
  %v561 = getelementptr i8, ptr addrspace(1) %in, i32 184
  %v562 = load float, ptr addrspace(1) %v561, align 8
  %v563 = fcmp ueq float %v562, -4.0
  br i1 %v563, label %end541, label %latch540
latch540:
  %next543 = add i32 %count542, 1
  %v564 = icmp ult i32 %count542, 2
  br i1 %v564, label %head539, label %end541
end541:
  %v566 = call i32 @f565(i32 %count495, i32 %carried535)
  %v567 = getelementptr i8, ptr addrspace(1) %in, i32 128
  %v568 = load i32, ptr addrspace(1) %v567, align 8
  %v569 = add i32 %v568, %v102
  %v570 = xor i32 %v569, %v72
  %v571 = add i32 %v570, %v54
  %v572 = xor i32 %v571, %v12
  %v573 = add i32 %v572, %v135
  %v574 = xor i32 %v573, %v147
  %v575 = add i32 %v574, %v186
  %v576 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1728
  store <4 x i32> %result545, ptr addrspace(1) %v576, align 16
  %v577 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1792
  store i32 %v566, ptr addrspace(1) %v577, align 16
  %v578 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1856
  store i32 %v575, ptr addrspace(1) %v578, align 16
  %result536 = sub i32 65280, %carried535
  br label %latch531
latch531:
  %next534 = add i32 %count533, 1
  %v579 = icmp ult i32 %count533, %v527
  br i1 %v579, label %head530, label %end532
end532:
  %v581 = call i32 @f580(i32 %count495, i32 -7)
  %v582 = lshr i32 %v581, 7
  %v583 = and i32 %carried535, 31
  %v584 = shl i32 %count533, %v583
  %v588 = getelementptr i8, ptr addrspace(1) %mine.in, i32 24
  %v589 = load i32, ptr addrspace(1) %v588, align 8
  %v590 = icmp sge i32 %v589, %v582
  br i1 %v590, label %arm586, label %arm587
arm586:
  %v592 = call i32 @f591(i32 %v581, i32 65535)
  %v594 = getelementptr i8, ptr addrspace(1) %mine.in, i32 144
  %v595 = load <2 x float>, ptr addrspace(1) %v594, align 8
  %v596 = call <2 x float> @f593(<2 x float> %v595, <2 x float> splat (float 255.0))
  %v597 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1920
  store i32 %v592, ptr addrspace(1) %v597, align 16
  %v598 = fcmp uno <2 x float> %v596, %v596
  %v599 = select <2 x i1> %v598, <2 x float> splat (float 7.0), <2 x float> %v596
  %v600 = getelementptr i8, ptr addrspace(1) %mine.out, i32 1984
  store <2 x float> %v599, ptr addrspace(1) %v600, align 16
  br label %join585
arm587:
  br label %join585
join585:
  %v601 = phi i32 [65535, %arm586], [%result536, %arm587]
  %v602 = add i32 %v581, %v153
  %v603 = xor i32 %v602, %v6
  %v604 = add i32 %v603, %v30
  %v605 = xor i32 %v604, %v144
  %v606 = add i32 %v605, %v42
  %v607 = xor i32 %v606, %v120
  %v608 = add i32 %v607, %v87
  %v609 = xor i32 %v608, %v108
  %v610 = add i32 %v609, %v180
  %v611 = add i32 %v610, %v3
  %v612 = xor i32 %v611, %v6
  %v613 = add i32 %v612, %v9
  %v614 = xor i32 %v613, %v12
  %v615 = add i32 %v614, %v15
  %v616 = xor i32 %v615, %v18
  %v617 = add i32 %v616, %v21
  %v618 = xor i32 %v617, %v24
  %v619 = add i32 %v618, %v27
  %v620 = xor i32 %v619, %v30
  %v621 = add i32 %v620, %v33
  %v622 = xor i32 %v621, %v36
  %v623 = add i32 %v622, %v39
  %v624 = xor i32 %v623, %v42
  %v625 = add i32 %v624, %v45
  %v626 = xor i32 %v625, %v48
  %v627 = add i32 %v626, %v51
  %v628 = xor i32 %v627, %v54
  %v629 = add i32 %v628, %v57
  %v630 = xor i32 %v629, %v60
  %v631 = add i32 %v630, %v63
  %v632 = xor i32 %v631, %v66
  %v633 = add i32 %v632, %v69
  %v634 = xor i32 %v633, %v72
  %v635 = add i32 %v634, %v75
  %v636 = xor i32 %v635, %v78
  %v637 = add i32 %v636, %v81
  %v638 = xor i32 %v637, %v84
  %v639 = add i32 %v638, %v87
  %v640 = xor i32 %v639, %v90
  %v641 = add i32 %v640, %v93
  %v642 = xor i32 %v641, %v96
  %v643 = add i32 %v642, %v99
  %v644 = xor i32 %v643, %v102
  %v645 = add i32 %v644, %v105
  %v646 = xor i32 %v645, %v108
  %v647 = add i32 %v646, %v111
  %v648 = xor i32 %v647, %v114
  %v649 = add i32 %v648, %v117
  %v650 = xor i32 %v649, %v120
  %v651 = add i32 %v650, %v123
  %v652 = xor i32 %v651, %v126
  %v653 = add i32 %v652, %v129
  %v654 = xor i32 %v653, %v132
  %v655 = add i32 %v654, %v135
  %v656 = xor i32 %v655, %v138
  %v657 = add i32 %v656, %v141
  %v658 = xor i32 %v657, %v144
  %v659 = add i32 %v658, %v147
  %v660 = xor i32 %v659, %v150
  %v661 = add i32 %v660, %v153
  %v662 = xor i32 %v661, %v156
  %v663 = add i32 %v662, %v159
  %v664 = xor i32 %v663, %v162
  %v665 = add i32 %v664, %v165
  %v666 = xor i32 %v665, %v168
  %v667 = add i32 %v666, %v171
  %v668 = xor i32 %v667, %v174
  %v669 = add i32 %v668, %v177
  %v670 = xor i32 %v669, %v180
  %v671 = add i32 %v670, %v183
  %v672 = xor i32 %v671, %v186
  %v673 = zext <3 x i1> %v192 to <3 x i8>
  %v674 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2048
  store <3 x i8> %v673, ptr addrspace(1) %v674, align 16
  %v675 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2112
  store <4 x i16> %v231, ptr addrspace(1) %v675, align 16
  %v676 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2176
  store i16 %v279, ptr addrspace(1) %v676, align 16
  %v677 = fcmp uno <4 x half> %v338, %v338
  %v678 = select <4 x i1> %v677, <4 x half> splat (half 7.0), <4 x half> %v338
  %v679 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2240
  store <4 x half> %v678, ptr addrspace(1) %v679, align 16
  %v680 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2304
  store i32 %v373, ptr addrspace(1) %v680, align 16
  %v681 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2368
  store i32 %result403, ptr addrspace(1) %v681, align 16
  %v682 = fcmp uno half %v489, %v489
  %v683 = select i1 %v682, half 7.0, half %v489
  %v684 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2432
  store half %v683, ptr addrspace(1) %v684, align 16
  %v685 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2496
  store i32 %v584, ptr addrspace(1) %v685, align 16
  %v686 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2560
  store i32 %v601, ptr addrspace(1) %v686, align 16
  %v687 = getelementptr i8, ptr addrspace(1) %mine.out, i32 2624
  store i32 %v672, ptr addrspace(1) %v687, align 16
  %v688 = call i32 @llvm.amdgcn.alignbyte(i32 %v582, i32 %v672, i32 %v610)
  %v689 = getelementptr i8, ptr addrspace(1) %mine.in, i32 16
  %v690 = load i32, ptr addrspace(1) %v689, align 8
  %v691 = call i32 @llvm.amdgcn.ds.bpermute(i32 %v690, i32 %v584)
  %v692 = getelementptr i8, ptr addrspace(1) %mine.more, i32 0
  store i32 %v688, ptr addrspace(1) %v692, align 16
  %v693 = getelementptr i8, ptr addrspace(1) %mine.more, i32 64
  store i32 %v691, ptr addrspace(1) %v693, align 16
  ret void
}
define internal <2 x float> @f219(<2 x float> %a, <2 x float> %b) noinline {
  %r = fsub <2 x float> %a, %b
  ret <2 x float> %r
}
define internal i32 @f275(i32 %a, i32 %b) noinline {
  %r = sub i32 %a, %b
  ret i32 %r
}
define internal half @f432(half %a, half %b) noinline {
  %r = fsub half %a, %b
  ret half %r
}
define internal <2 x i64> @f468(<2 x i64> %a, <2 x i64> %b) noinline {
  %r = sub <2 x i64> %a, %b
  ret <2 x i64> %r
}
define internal <2 x float> @f474(<2 x float> %a, <2 x float> %b) noinline {
  %r = fsub <2 x float> %a, %b
  ret <2 x float> %r
}
define internal i32 @f565(i32 %a, i32 %b) noinline {
  %r = sub i32 %a, %b
  ret i32 %r
}
define internal i32 @f580(i32 %a, i32 %b) noinline {
  %r = sub i32 %a, %b
  ret i32 %r
}
define internal i32 @f591(i32 %a, i32 %b) noinline {
  %r = sub i32 %a, %b
  ret i32 %r
}
define internal <2 x float> @f593(<2 x float> %a, <2 x float> %b) noinline {
  %r = fsub <2 x float> %a, %b
  ret <2 x float> %r
}
