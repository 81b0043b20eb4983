// What `gemmsteps calibrate --from bench/timings/h100.txt --dry-run` prints.
R"(
costs               launch    block     step     load  operand    store scattered     math  exposed    warps
wgmma_persistent     1.758  115.174    0.408    1.679    0.712    2.599     3.796        1    0.009        4
skinny_wgmma         1.258  1062.86   50.391    1.387    0.546     8.54     5.823    1.001    0.013    4.938
split_bf16x6         3.525  363.798  240.142    0.808    7.108    2.327     2.128        1    0.001        4
split_fp16x3         7.353  4146.38    8.668    1.072    3.036    2.867     4.965    1.004    0.261        4
skinny_split         2.175  1633.63  298.262    1.946    0.139    4.228    17.483    1.337    0.278        4
mma_sync             1.746  541.293    0.375    1.846    0.695     4.05     6.844    1.001    0.097     5.28
pipelined            1.258  409.076    45.37    1.897    0.601    4.721    21.351    1.001     0.18    3.436
gemv_split           1.689  203.892    1.266    9.056    0.411   48.801     0.624    1.077    0.014    3.971
patch_per_thread     1.442    0.285    0.081    1.213    0.006     0.01     2.085    2.363        1    3.875
patch_per_warp       1.465  146.642    0.216    0.659    3.604    4.195     0.369    6.837     0.56    5.831
deep                   1.2    700.2   17.473    0.843    1.677    5.708     4.847    2.178    0.618        4
thin_mma             2.411   80.932   39.858   17.663    2.308    3.198     1.058    1.001    0.509    10.38
copy_pass            1.013   196.53    9.263    6.768     0.05      0.1     3.284     1.01    0.015      0.3
sum_pass              0.99   10.101  244.892    8.734    34.16    0.014      7.63     1.01    0.015      0.3
costs               memory epilogue l2_request round_trip output_trip contention multicast_start multicast_step sum_start sum_peer sum_line
card                 1.094    5.808       1.87    680.177     354.229      0.294         773.908          79.19   1658.15   80.603   20.066
)"
