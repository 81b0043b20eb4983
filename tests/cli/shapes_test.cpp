#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "host/shapes/shape.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {

void PrintTo(const Shape& shape, std::ostream* out) { *out << describe(shape) << " '" << shape.name << "'"; }

namespace {

template <class Read>
void expect_refusal(const Read& read, const std::string& text, const std::string& cause) {
  try {
    read(text);
    ADD_FAILURE() << "accepted: " << text.substr(0, 100);
  } catch (const std::invalid_argument& error) {
    EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
  }
}

TEST(Shape, IsThreeSizesOrACube) {
  EXPECT_EQ(parse_shape("3x50257x768"), (Shape{3, 50257, 768}));
  EXPECT_EQ(parse_shape("64"), (Shape{64, 64, 64}));
  EXPECT_EQ(describe(with_layout({.m = 1, .n = 2, .k = 0, .batch = 8}, "nt")), "1x2x0 nt x8");
  for (const char* text : {"", "x", "4x4", "4x4x", "4x4x4x4", "-4", "4.5", "1e3", "0x10", "99999999999999999999"}) {
    expect_refusal(parse_shape, text, "MxNxK");
  }
}

TEST(ShapeFile, ReadsAsPeopleSaveIt) {
  const std::vector<Shape> clean{{16, 4096, 128, Layout::row_major, Layout::col_major, 1, "up proj"},
                                 {3, 5, 7, Layout::col_major, Layout::row_major, 200, ""}};
  for (const char* text : {
           "m,n,k,trans_a,trans_b,batch,name\n16,4096,128,0,1,1,up proj\n3,5,7,1,0,200,\n",
           "\xEF\xBB\xBFM;N;K;Trans A;TransB;Batch;Name\r\n16;4096;128;N;T;1;up proj\r\n3;5;7;t;n;200;\r\n;;;;;;\r\n",
           "name\tk\tn\tm\tnote\ttrans_b\ttrans_a\tbatch\nup proj\t128\t4096\t16\ta, "
           "b\tTRUE\tfalse\t\n\t7\t5\t3\t\t\ttrue\t200",
           "Layers, 12\" wafer\n\n\"m\", \"n\" , k ,layout,batch,name\n\n 16 "
           ",\"4096\",128.0,NT,1,\"up\nproj\"\n3,5,7,tn,200\n",
           "sep=;\rm;n;k;layout;batch;name\r16;4096;128,0;nt;1;up proj\r# a "
           "remark\rm;n;k;layout;batch;name\r3;5;7;tn;200;",
           "m   n    k   layout batch name\n1.6E+01 4.096000e3 128 nt     1     \"up proj\"\n3 5 7 tn 2e2\n",
       }) {
    EXPECT_EQ(parse_shape_table(text).shapes, clean) << text;
  }
}

TEST(ShapeFile, ReadsEightBitTypesAndScales) {
  const std::vector<Shape> shapes = parse_shape_table(
                                        "m,n,k,A,B,D,scales\n"
                                        "1,2,3,s8:row,s8:column,s32,\n"
                                        "1,2,3,torch.float8_e5m2,torch.float8_e4m3fn,bf16,block\n")
                                        .shapes;
  EXPECT_EQ(shapes.at(0).details.precision, Precision::int8);
  EXPECT_EQ(describe(shapes.at(0)), "1x2x3 nt output=i32");
  EXPECT_EQ(shapes.at(1).details.precision, Precision::fp8);
  EXPECT_EQ(describe(shapes.at(1)), "1x2x3 nn types=e5m2,e4m3 scales=block output=bf16");
}

TEST(ShapeFile, NamesTheLineOfWhatIsAmbiguous) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"m;n;k\n1;2;3\n1.024;2;3", "line 3, column m: '1.024'"},
           {"m,n,k\n1.05E+06,2,3", "line 2, column m: '1.05E+06'"},
           {"m;n;k\n1.000;2;3", "line 2, column m: '1.000'"},
           {"m,n,k\n\"1,024\",2,3", "line 2, column m: '1,024'"},
           {"m,n,k\n\n1,024,2,3", "line 3: 4 cells under 3 headings"},
           {"m,n,k\r\n1,2\r\n", "line 2, column k"},
           {"m,n,k\n1,-2,3", "line 2, column n: '-2'"},
           {"m,n,k,trans_a\n1,2,3,2", "line 2, column trans_a: '2'"},
           {"m,n,k,name\n1,2,3,\"open\n4,5,6,b", "line 2: a quote is never closed"},
           {"title\nm,n,k,M\n1,2,3,4", "line 2: two columns are called m"},
           {"m,n,k,layout,trans_b\n1,2,3,nn,1", "line 1: give either"},
           {"m,n,k,dtype\n1,2,3,uint8", "line 2, column dtype: 'uint8' is not one of"},
           {"m,n,k,dtype\n1,2,3,int32", "column dtype: i32 is a type for results only"},
           {"m,n,k,dtype,out_dtype\n1,2,3,fp8,e4m3", "column out_dtype: fp8 inputs cannot give a e4m3"},
           {"m,n,k,dtype,accum\n1,2,3,int8,f32", "column accum: these inputs are accumulated in i32"},
           {"m,n,k,dtype,scales\n1,2,3,bf16,row", "column scales: only int8 and fp8"},
           {"m,n,k,A\n1,2,3,u8:row", "column A: 'u8:row'"},
           {"m,n,k,a_type\n1,2,3,f32_c", "column a_type: 'f32_c'"},
           {"m,n,k,a_type,b_type\n1,2,3,f16_r,bf16_r", "column b_type: bf16 beside f16"},
           {"m,n,k,dtype,out_dtype\n1,2,3,f32,f16", "column out_dtype: f32 inputs cannot give a f16"},
           {"m,n,k,dtype,accum\n1,2,3,f16,f16", "column accum: these inputs are accumulated in f32"},
           {"m;n;k;alpha\n1;2;3;1,000", "column alpha: '1,000'"},
           {"m,n,k,beta\n1,2,3,1+2i", "column beta: '1+2i'"},
           {"m,n,k,lda\n1,2,3,2", "column lda: 2 is less than the 3 elements of a row"},
           {"m,n,k,transA,ldc,lda\n4,2,3,N,2,4", "column ldc: 2 is less than the 4 elements of a column"},
           {"m,n,k,A,trans_a\n1,2,3,f16:row,1", "column A: its layout"},
           {"m,n,k,order\n1,2,3,row\n1,2,3,z", "line 3, column order: 'z'"},
           {"m,n,k,grouped_gemm\n1,2,3,1", "column grouped_gemm: '1' asks for something other"},
           {"m,n,k,activation_type\n1,2,3,gelu", "column activation_type"},
           {"m,n,k,activation\n1,2,3,gelu\n1,2,3,gleu", "line 3, column activation: 'gleu' is not one of"},
           {"m,n,k,bias\n1,2,3,1\n1,2,3,2", "line 3, column bias: '2' is not one of"},
           {"m,n,k,OperationKind\n1,2,3,conv2d", "column OperationKind"},
           {"m,n\n1,2", "no header"},
           {"", "no header"},
           {"m,n,k\n", "no shapes"},
           {std::string("\xFF\xFEm\0,\0n\0", 8), "UTF-16"}}) {
    expect_refusal(parse_shape_table, text, cause);
  }
}

TEST(ShapeFile, UsesWhatATableSays) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"m,n,k,dtype,alpha,beta\n4,5,6,torch.bfloat16,-2,1e-1", "bf16 4x5x6 nn alpha=-2 beta=0.1"},
           {"m;n;k;Type;out dtype;beta\n4;5;6;FP16;float;0,5", "f16 4x5x6 nn output=f32 beta=0.5"},
           {"m,n,k,a_type,b_type,d_type,compute_type\n4,5,6,f32_r,f32_r,f32_r,xf32_r", "tf32 4x5x6 nn"},
           {"m,n,k,Bias,Activation\n4,5,6,True,GELU-tanh", "any 4x5x6 nn bias=per_column activation=gelu_tanh"},
           {"m,n,k,bias,activation,ldd\n4,6,6,per_row,swiglu,4", "any 4x6x6 nn bias=per_row activation=swiglu ldd=4"},
           {"m,n,k,bias,activation\n4,5,6,0,none", "any 4x5x6 nn"},
           {"m,n,k,bias,activation\n4,5,6,0.25,12 MB", "any 4x5x6 nn"},
           {"m,n,k,dtype,alpha,lda\n4,5,6,,,", "any 4x5x6 nn"},
           {"m,n,k,type,A,order\n4,5,6,prefill,s1,7", "any 4x5x6 nn"},
           {"m,n,k,trans_a,trans_b,lda,ldb,ldc\n4,5,6,0,1,8,6,7", "any 4x5x6 nt lda=8 ldc=7 ldd=7"},
           {"m,n,k,batch,lda,stride_a,stride_b,stride_d\n4,5,6,2,8,32,0,21",
            "any 4x5x6 nn x2 lda=8 stride_b=0 stride_c=21 stride_d=21"},
           {"m,n,k,transA,transB\n4,5,6,T,N", "any 4x5x6 tn"},
           {"m,n,k,transA,transB,order\n4,5,6,T,N,col", "any 4x5x6 nt d=t"},
           {"m,n,k,transA,transB,lda,order\n4,5,6,T,N,4,row", "any 4x5x6 tn"},
           {"transA,transB,M,N,K,lda,ldb,ldc\nN,C,4,5,6,4,8,4", "any 4x5x6 tn d=t ldb=8"},
           {"transA,transB,M,N,K,rocblas-Gflops\nN,N,4,5,6,1.5", "any 4x5x6 tt d=t"},
           {"```\nm,n,k,[0]:Trans A,lda\n4,5,6,T,6\n```", "any 4x5x6 nt d=t"},
           {"m n k a_t b_t precision\n4 5 6 0 1 half", "f16 4x5x6 tn d=t"},
           {"[0]:m,n,k\n4,5,6\n[1]:m,n,k\n4,5,6", "any 4x5x6 nn"},
           {"m,n,k,A,B,C,D\n4,5,6,f16:column,f16:row,void:row,f32:column", "f16 4x5x6 tn d=t c=n output=f32"},
           {"m|n|k|lhs|rhs|result\n:-|--|-:\n4|5|6|bf16t|bf16n|bf16t", "bf16 4x5x6 nt"}}) {
    const Shape shape = parse_shape_table(text).shapes.back();
    const std::string precision(shape.details.precision ? name_of(*shape.details.precision) : "any");
    EXPECT_EQ(precision + " " + describe(shape), expected) << text;
  }
}

TEST(ShapeFile, NamesWhatItPassesOverOrAssumes) {
  using Notes = std::vector<std::string>;
  EXPECT_EQ(parse_shape_table("|m|n|k|trans_a|\n|1|2|3|T|").notes, Notes{});
  EXPECT_EQ(parse_shape_table(",m,n,k,type,Time (us)\n0,1,2,3,decode,").notes,
            Notes{"columns passed over: number 1, type, Time (us)"});
  EXPECT_TRUE(parse_shape_table("m,n,k,transA\n1,2,3,T").notes.at(0).starts_with("read as row-major"));
  EXPECT_TRUE(parse_shape_table("m,n,k,transA,lda\n1,2,3,T,3").notes.at(0).starts_with("read as column-major"));
}

TEST(ShapeFile, HasLimits) {
  std::string text = "m,n,k\n";
  for (Index row = 0; row < kMostShapes; ++row) text += "1,2,3\n";
  EXPECT_EQ(std::ssize(parse_shape_table(text).shapes), kMostShapes);
  expect_refusal(parse_shape_table, text + "1,2,3\n", "more than 10000 shapes");
  expect_refusal(read_shape_file, "/dev/zero", "larger than 4 MiB");
  expect_refusal(read_shape_file, "no such file.csv", "No such file");
}

TEST(ShapeFile, KeepsAnyQuotedName) {
  std::mt19937 random(1);
  const std::string letters = "a,;\t\"'| #=<";
  for (Shape shape : random_shapes(300, 2)) {
    const std::string separator(1, ",;\t"[random() % 3]);
    std::string quoted;
    shape.name = "x";
    for (int i = 0; i < 6; ++i) shape.name.insert(0, 1, letters[random() % letters.size()]);
    shape.name.insert(0, "x");
    for (const char letter : shape.name) quoted.append(letter == '"' ? 2 : 1, letter);
    std::string text;
    for (const std::string& cell :
         std::vector<std::string>{"name", "m", "n", "k", "layout", "batch\n\"" + quoted + "\"", std::to_string(shape.m),
                                  std::to_string(shape.n), std::to_string(shape.k), layout_of(shape)}) {
      text += cell + separator;
    }
    EXPECT_EQ(parse_shape_table(text + std::to_string(shape.batch)).shapes, std::vector{shape}) << text;
  }
}

TEST(RandomShapes, FollowTheSeedAndCoverEveryKind) {
  const std::vector<Shape> shapes = random_shapes(2000, 7);
  EXPECT_EQ(shapes, random_shapes(2000, 7));
  EXPECT_NE(shapes, random_shapes(2000, 8));
  std::set<std::string> layouts;
  for (const Shape& s : shapes) {
    layouts.insert(layout_of(s));
    EXPECT_GE(std::min({s.m, s.n, s.k, s.batch}), 1);
    EXPECT_LE((s.m * s.k + s.k * s.n + s.m * s.n) * s.batch, Index{3} << 28) << describe(s);
  }
  EXPECT_EQ(layouts.size(), 4U);
  EXPECT_TRUE(std::ranges::any_of(shapes, [](const Shape& s) { return s.m == 1 && s.n > 8192; }));
  EXPECT_TRUE(std::ranges::any_of(shapes, [](const Shape& s) { return s.m > 500'000; }));
  EXPECT_TRUE(std::ranges::any_of(shapes, [](const Shape& s) { return s.k > 500'000; }));
  EXPECT_TRUE(std::ranges::any_of(shapes, [](const Shape& s) { return s.batch > 20'000; }));
  EXPECT_TRUE(std::ranges::any_of(shapes, [](const Shape& s) { return std::min({s.m, s.n, s.k}) > 4096; }));
}

}  // namespace
}  // namespace gemmsteps
