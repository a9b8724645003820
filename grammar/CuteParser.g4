// The syntax of Python 3.12, one logical line at a time. frontend/syntax nests the lines by their
// indentation, so an error never reaches past its own line.
//
// One token of look-ahead decides everything, which keeps ANTLR's adaptive prediction and its
// warm-up out of every compile; the build fails if that stops being true. In return the grammar is
// lenient. Operators form flat chains, an assignment is a suffix of an expression, and the AST
// builder sets precedence and explains what is misplaced. The tokenizer rejects `,,` and `;;`.
parser grammar CuteParser;

options {
  tokenVocab = CuteLexer;
  superClass = ParserBase;
}

@header {
#include "frontend/syntax/parser_base.h"
}

line: ('@' decorator=element | head=header ':' body=statements? | body=statements) Newline;

// Headers of compound statements

header
  : ('if' | 'elif' | 'while') condition=element
  | 'else'
  | 'try'
  | 'finally'
  | 'except' (star='*'? exceptionType=expression ('as' name=Name)?)?
  | Match subject=elements
  | Case cases=patterns ('if' condition=element)?
  | 'class' name=Name generics=typeParameters? bases=arguments?
  | 'async'? (loop=forHeader | managers=withHeader | function=functionHeader)
  ;

forHeader: 'for' variables=targets 'in' iterable=elements;

withHeader
  : 'with' (
      WithParen items+=withItem (',' items+=withItem?)* ')'
    | items+=withItem (',' items+=withItem)*
    )
  ;
withItem: manager=expression ('as' variable=target)?;

functionHeader
  : 'def' name=Name generics=typeParameters?
    '(' (items+=parameter (',' items+=parameter?)*)? ')' ('->' result=expression)?
  ;
parameter: head=parameterName (':' annotation=element)? ('=' initial=expression)?;
parameterName: '/' | '*' name=Name? | '**'? name=Name;

typeParameters: '[' items+=typeParameter (',' items+=typeParameter?)* ']';
typeParameter: name=Name (':' bound=expression)? | ('*' | '**') name=Name;

// Simple statements

statements: items+=statement (';' items+=statement?)*;

statement
  : assigned=assignment
  | 'pass'
  | 'break'
  | 'continue'
  | 'return' values=elements?
  | 'del' values=elements
  | 'raise' (first=expression ('from' second=expression)?)?
  | 'assert' first=expression (',' second=expression)?
  | ('global' | 'nonlocal') names+=Name (',' names+=Name)*
  | 'import' aliases+=importAlias (',' aliases+=importAlias)*
  | imported=fromImport
  | Type name=Name generics=typeParameters? '=' first=expression
  ;

assignment
  : first=yieldOrElements (
      ('=' rest+=yieldOrElements)+
    | op=AugAssign value=yieldOrElements
    | ':' annotation=expression ('=' value=yieldOrElements)?
    )?
  ;

fromImport
  : 'from' (dots+=('.' | '...')+ path=dottedName? | path=dottedName) 'import' (
      '*'
    | '(' aliases+=importAlias (',' aliases+=importAlias?)* ')'
    | aliases+=importAlias (',' aliases+=importAlias)*
    )
  ;
importAlias: path=dottedName ('as' name=Name)?;
dottedName: names+=Name ('.' names+=Name)*;

// Expressions

yieldOrElements: 'yield' ('from' source=expression | values=elements)? | values=elements;

elements: first=element (',' rest+=element?)*;
element: '*' value=expression | value=expression (':=' assigned=expression)?;

targets: first=target (',' rest+=target?)*;
target: '*'? value=operand;

expression
  : value=operation ('if' condition=operation 'else' otherwise=expression)?
  | 'lambda' (items+=lambdaParameter (',' items+=lambdaParameter?)*)? ':' body=expression
  ;
lambdaParameter: head=parameterName ('=' initial=expression)?;

// The `not` of `is not` is read as a prefix of the next operand.
operation
  : first=operand (
      ( 'or' | 'and' | '==' | '!=' | '<' | '<=' | '>' | '>=' | 'is' | 'in' | 'not' 'in'
      | '|' | '^' | '&' | '<<' | '>>' | '+' | '-' | '*' | '@' | '/' | '//' | '%' | '**'
      )
      rest+=operand
    )*
  ;
operand: ('not' | '+' | '-' | '~' | 'await')* value=atom trailers+=trailer*;

trailer: '.' name=Name | call=arguments | '[' slices+=slice (',' slices+=slice?)* ']';
arguments: '(' (items+=argument (',' items+=argument?)*)? ')';
argument: first=element ('=' value=expression | clauses+=forClause+)? | '**' value=expression;
slice: lower=element bounds=sliceBounds? | bounds=sliceBounds;
sliceBounds: ':' upper=expression? (':' step=expression?)?;

atom
  : Name
  | Integer
  | Float
  | Imaginary
  | 'None'
  | 'True'
  | 'False'
  | '...'
  | text=strings
  | '(' (group=yieldOrElements clauses+=forClause*)? ')'
  | '[' (items=elements clauses+=forClause*)? ']'
  | '{' (entries+=entry (',' entries+=entry?)* clauses+=forClause*)? '}'
  ;
entry: key=element (':' value=expression)? | '**' value=expression;
forClause: 'async'? 'for' variables=targets 'in' iterable=operation ('if' conditions+=operation)*;

strings: pieces+=stringPiece+;
stringPiece: String | FormatStart parts+=formatPart* FormatEnd;
formatPart
  : FormatText
  | FieldOpen value=yieldOrElements echo='='? ('!' conversion=Name)?
    (colon=':' parts+=formatPart*)? FieldClose
  ;

// Patterns

patterns: items+=pattern (',' items+=pattern?)*;
pattern
  : '*' name=Name
  | alternatives+=closedPattern ('|' alternatives+=closedPattern)* ('as' name=Name)?
  ;
closedPattern
  : 'None'
  | 'True'
  | 'False'
  | text=strings
  | '-'? real=number (op=('+' | '-') imaginary=number)?
  | path=dottedName (call='(' (fields+=fieldPattern (',' fields+=fieldPattern?)*)? ')')?
  | '(' items=patterns? ')'
  | '[' items=patterns? ']'
  | '{' (entries+=entryPattern (',' entries+=entryPattern?)*)? '}'
  ;
number: Integer | Float | Imaginary;
fieldPattern: first=pattern ('=' value=pattern)?;
entryPattern: key=closedPattern ':' value=pattern | '**' name=Name;
