module m (input [1:0] a, \b$ , output [3:0] p);  // "A comment"
`define W 2
(* keep *) assign p = $signed(a) * \b$ ; /* synopsys translate_off */ initial $stop;
// synopsys translate_on
always @(*) begin end
endmodule
