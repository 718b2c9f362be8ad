/**
 * Makes a suite's tests steps: the first to fail is the last to run. With `bail` set from the start,
 * mocha would also pass over the whole suite, unreported, after a failure in any other.
 */
export function runAsSteps(suite: Mocha.Suite): void {
  suite.afterEach(function () {
    if (this.currentTest?.isFailed()) bail(suite);
  });
}

function bail(suite: Mocha.Suite): void {
  suite.bail(true).suites.forEach(bail);
}
