// The tokens of Python 3.12.
//
// tabulate_lexer.cpp turns this grammar into a table while cutec is built. The tokenizer in
// frontend/syntax runs that table and keeps all the state: indentation, open brackets and the mode.
lexer grammar CuteLexer;

// The tokenizer makes these from other tokens, by their place in the line.
tokens { Match, Case, Type, WithParen, FormatEnd }

False: 'False';
None: 'None';
True: 'True';
And: 'and';
As: 'as';
Assert: 'assert';
Async: 'async';
Await: 'await';
Break: 'break';
Class: 'class';
Continue: 'continue';
Def: 'def';
Del: 'del';
Elif: 'elif';
Else: 'else';
Except: 'except';
Finally: 'finally';
For: 'for';
From: 'from';
Global: 'global';
If: 'if';
Import: 'import';
In: 'in';
Is: 'is';
Lambda: 'lambda';
Nonlocal: 'nonlocal';
Not: 'not';
Or: 'or';
Pass: 'pass';
Raise: 'raise';
Return: 'return';
Try: 'try';
While: 'while';
With: 'with';
Yield: 'yield';

OpenParen: '(';
CloseParen: ')';
OpenBracket: '[';
CloseBracket: ']';
OpenBrace: '{';
CloseBrace: '}';
Comma: ',';
Colon: ':';
Semicolon: ';';
Dot: '.';
Ellipsis: '...';
Arrow: '->';
Bang: '!';
Assign: '=';
Walrus: ':=';
Plus: '+';
Minus: '-';
Star: '*';
At: '@';
Slash: '/';
DoubleSlash: '//';
Percent: '%';
DoubleStar: '**';
ShiftLeft: '<<';
ShiftRight: '>>';
Ampersand: '&';
Bar: '|';
Caret: '^';
Tilde: '~';
Equal: '==';
NotEqual: '!=';
Less: '<';
LessEqual: '<=';
Greater: '>';
GreaterEqual: '>=';
AugAssign: ([-+*@/%&|^] | '//' | '**' | '<<' | '>>') '=';

// The table works on bytes, so it lets every non-ASCII character into a name. The tokenizer checks
// such names against NameStart and NameContinue.
Name: [a-zA-Z_\u0080-\u{10FFFF}] [a-zA-Z_0-9\u0080-\u{10FFFF}]*;
fragment NameStart: [\p{XID_Start}_];
fragment NameContinue: [\p{XID_Continue}];

Integer
  : [1-9] ('_'? [0-9])*
  | '0' ('_'? '0')*
  | '0' [bB] ('_'? [01])+
  | '0' [oO] ('_'? [0-7])+
  | '0' [xX] ('_'? [0-9a-fA-F])+
  ;
Float: (Digits '.' Digits? | '.' Digits) Exponent? | Digits Exponent;
Imaginary: (Float | Digits) [jJ];
fragment Digits: [0-9] ('_'? [0-9])*;
fragment Exponent: [eE] [-+]? Digits;

String
  : StringPrefix? (
      '\'' ShortInSingle* '\''
    | '"' ShortInDouble* '"'
    | '\'\'\'' LongInSingle* '\'\'\''
    | '"""' LongInDouble* '"""'
    )
  ;
UnterminatedString
  : StringPrefix? (
      '\'' ShortInSingle*
    | '"' ShortInDouble*
    | '\'\'\'' LongInSingle*
    | '"""' LongInDouble*
    )
  ;
FormatStart: ([fF] [rR]? | [rR] [fF]) ('\'' | '"' | '\'\'\'' | '"""');
fragment StringPrefix: [uU] | [bB] [rR]? | [rR] [bB]?;
fragment ShortInSingle: ~['\\\n] | '\\' .;
fragment ShortInDouble: ~["\\\n] | '\\' .;
fragment LongInSingle: ('\'' '\''?)? (~['\\] | '\\' .);
fragment LongInDouble: ('"' '"'?)? (~["\\] | '\\' .);

Newline: '\n';
Space: [ \t\f]+ | '\\\n';
Comment: '#' ~'\n'*;
Stray: .;

// The text of an f-string or of a format specification. A quote or a line break comes alone, since
// what it means depends on how the string began.
mode Format;

FormatText: ~[{}\\'"\n]+ | '\\' ~[{}]? | ['"\n];
NamedEscape: '\\N{' [-a-zA-Z0-9 ]* '}';
FieldOpen: [{];
FieldClose: [}];
