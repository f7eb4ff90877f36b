#include "engine/pipeline/iterators.h"
#include <iostream>

int main(int, char** argv) {
  using namespace millrace;
  const Document document = loadDocument(argv[1]);
  auto environment = std::make_shared<Environment>(baseDirectoryOf(document, argv[1]));
  auto plan = std::make_shared<const Plan>(planDocument(document, *environment));
  DatasetIterator iterator = makeOneShotIterator(plan, environment);
  int count = 0;
  for (Element element; iterator.next(element);) {
    ++count;
  }
  std::cout << count << '\n';
}
