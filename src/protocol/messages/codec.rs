//! Frames on the wire.

use super::MAX_FRAME_BYTES;
use bytes::BytesMut;
use serde::{Serialize, de::DeserializeOwned};
use std::{io, marker::PhantomData};
use tokio_util::codec::{Decoder, Encoder, LengthDelimitedCodec};

/// Reads frames that hold an `Incoming`, and writes frames of any message.
pub struct Codec<Incoming> {
    frames: LengthDelimitedCodec,
    incoming: PhantomData<Incoming>,
}

impl<Incoming> Default for Codec<Incoming> {
    fn default() -> Self {
        let frames = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_codec();
        Self { frames, incoming: PhantomData }
    }
}

impl<Incoming: DeserializeOwned> Decoder for Codec<Incoming> {
    type Item = Incoming;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Incoming>> {
        let frame = self.frames.decode(buffer)?;
        let invalid = |error| io::Error::new(io::ErrorKind::InvalidData, error);
        frame.map(|frame| postcard::from_bytes(&frame).map_err(invalid)).transpose()
    }
}

impl<Incoming, Outgoing: Serialize> Encoder<Outgoing> for Codec<Incoming> {
    type Error = io::Error;

    fn encode(&mut self, message: Outgoing, buffer: &mut BytesMut) -> io::Result<()> {
        let frame = postcard::to_stdvec(&message).map_err(io::Error::other)?;
        self.frames.encode(&frame[..], buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::{Event, MAX_SUBMISSION_BYTES, Request};
    use proptest::prelude::*;

    fn encoded(message: impl Serialize) -> BytesMut {
        let mut buffer = BytesMut::new();
        Codec::<Event>::default().encode(message, &mut buffer).unwrap();
        buffer
    }

    #[test]
    fn the_greeting_has_the_same_bytes_in_every_version() {
        let expected = [0, 0, 0, 3, 0, 7, 9];
        assert_eq!(encoded(Request::Hello { version: 7, nonce: 9 })[..], expected);
        assert_eq!(encoded(Event::Welcome { version: 7, nonce: 9 })[..], expected);
    }

    #[test]
    fn the_largest_submission_fits_in_a_frame() {
        let mut buffer = encoded(Event::Submitted(vec![0xff; MAX_SUBMISSION_BYTES]));
        let event = Codec::<Event>::default().decode(&mut buffer).unwrap();
        assert!(
            matches!(event, Some(Event::Submitted(bytes)) if bytes.len() == MAX_SUBMISSION_BYTES)
        );
    }

    #[test]
    fn an_oversized_frame_is_refused_from_its_header() {
        let mut buffer = BytesMut::from(&(MAX_FRAME_BYTES as u32 + 1).to_be_bytes()[..]);
        assert!(Codec::<Event>::default().decode(&mut buffer).is_err());
    }

    proptest! {
        #![proptest_config(crate::util::seeded::properties())]
        #[test]
        fn any_frame_is_consumed_whole(body: Vec<u8>) {
            let mut buffer = BytesMut::from(&(body.len() as u32).to_be_bytes()[..]);
            buffer.extend(body);
            let decoded = Codec::<Event>::default().decode(&mut buffer);
            prop_assert!(!matches!(decoded, Ok(None)) && buffer.is_empty());
        }
    }
}
