#include "engine/core/text.h"
#include "engine/script/token.h"
#include "engine/script/unfinished_code.h"
#include "tests/engine/support.h"

namespace millrace {

class UnfinishedCodeTest : public QObject {
  Q_OBJECT

  /// Those of the top level are marked with ^, and an import is followed by its path.
  static std::string namesIn(std::string_view code) {
    std::vector<std::string> names;
    for (const BoundName& bound : boundNamesOf(code)) {
      names.push_back(fmt::format("{}{}{}{}", bound.isTopLevel ? "^" : "", bound.name,
                                  bound.importPath.empty() ? "" : "=", bound.importPath));
    }
    return joined(names, " ");
  }
  static std::string callIn(std::string_view code) {
    const auto call = unclosedCallAtEnd(code);
    return call ? fmt::format("{} {} {}", call->callee, call->argument, call->keyword) : "none";
  }

private slots:
  void findsEachKindOfBinding() {
    QCOMPARE(namesIn("import os.path, numpy as np\nfrom tensorflow import (io as files,\n  image)"),
             "^os=os ^np=numpy ^files=tensorflow.io ^image=tensorflow.image");
    QCOMPARE(namesIn("def f(x: int, by=g(1, (2, 3)), *rest):\n    a, b = 1, 2\n    for i, (j, k) in x: pass"),
             "^f x by rest a b i j k");
    QCOMPARE(namesIn("größe = lambda x, n=2: [y for y in x]"), "^größe x n y");
    const std::vector<BoundName> names = boundNamesOf("def f(x, by=(1, 2)):  # why\n  pass\nA = [\n  1]");
    QCOMPARE(names.front().source, "f(x, by=(1, 2))");
    QCOMPARE(names.front().parameters, (std::vector<std::string_view>{"x", "by=(1, 2)"}));
    QCOMPARE(names.back().source, "A = [");
  }

  void whatOnlyLooksLikeABindingIsNone() {
    QCOMPARE(namesIn("f(\nsize=1)\n# a = 1\n'''\nb = 2\n'''\nc == 3\nd.e = 4\ng[0] = 5\nlambda h"), "");
  }

  void anOpenBracketOrStringHidesNoLaterLine() { QCOMPARE(namesIn("a = f(1,\nb = 'x\nc = $[2]"), "^a ^b ^c"); }

  void findsTheNameThatIsBeingTyped() {
    QCOMPARE(dottedNameAtEnd("x = tf.io.").value(), "tf.io.");
    QCOMPARE(dottedNameAtEnd("'#'.up").value(), ".up");
    QCOMPARE(dottedNameAtEnd("'open\ntf ").value(), "");
    for (const char* code : {"'tf.", "f'a\\", "x # tf.", "'''\ntf.", "1."}) {
      QVERIFY2(!dottedNameAtEnd(code), code);
    }
  }

  void findsTheCallThatIsOpen() {
    QCOMPARE(callIn("tf.pad([1, len('a,(')], "), "tf.pad 1 ");
    QCOMPARE(callIn("f(g(1), # )\n  size = [1, "), "f 1 size");
    QCOMPARE(callIn("f(a == "), "f 0 ");
    QCOMPARE(callIn("f(1)"), "none");
    QCOMPARE(callIn("def f(x, "), "none");
  }

  void onlyOneLiteralIsAPlainString() {
    QCOMPARE(plainStringIn(" 'a/b' ").value(), "a/b");
    QCOMPARE(plainStringIn("'''a'''").value(), "a");
    for (const char* code : {"f'{a}'", "'a' + 'b'", "'a", "a", ""}) {
      QVERIFY2(!plainStringIn(code), code);
    }
  }

  void everyPartOfAScriptIsReadWithoutLosingACharacter() {
    const std::string code =
        "from a import (b as c)\ndef f(x, *y): return [r'\\'', lambda z: z)]} for q in '''s''' #\n";
    const auto visible = [](std::string text) {
      std::erase_if(text, isAsciiSpace);
      return text;
    };
    for (std::size_t start = 0; start < code.size(); ++start) {
      for (std::size_t length = 0; start + length <= code.size(); ++length) {
        const std::string part = code.substr(start, length);
        std::string read;
        for (const Token& token : tokenizeUnfinished(part)) {
          read += token.text;
        }
        QCOMPARE(visible(read), visible(part));
        for (const BoundName& bound : boundNamesOf(part)) {
          VERIFY_CONTAINS(part, std::string(bound.name));
        }
        QVERIFY(part.ends_with(dottedNameAtEnd(part).value_or("")));
        VERIFY_CONTAINS(part, std::string(unclosedCallAtEnd(part).value_or(UnclosedCall()).callee));
      }
    }
  }
};

const bool unfinishedCodeSuite = addSuite<UnfinishedCodeTest>("unfinished_code");

} // namespace millrace

#include "unfinished_code_test.moc"
