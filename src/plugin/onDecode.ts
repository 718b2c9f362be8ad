/** Shows each request of a gRPC method to `listener`, before the SDK's server gets it. */
export function onDecode<Request>(
  method: { requestDeserialize: (bytes: Buffer) => Request },
  listener: (request: Request) => void,
): void {
  const decode = method.requestDeserialize;
  method.requestDeserialize = (bytes) => {
    const request = decode(bytes);
    listener(request);
    return request;
  };
}
